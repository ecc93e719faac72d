// Package tune learns a metric, k and a threshold from totals over a federation's sites, and scores them.
//
// It knows nothing of networks or shares. A [Tuner] asks a [Pool] for the totals of one [Step] after another, and each [Site]
// works out its own part of them. Each site deals its averages into five folds, so that a group's rows, and a person's, are
// in one fold. The steps are these:
//
//  1. Census: how many rows the sites serve in each fold.
//  2. Scatter: their means and products, by class. From those, the tuner makes candidate metrics for each choice of folds:
//     the plain one; columns weighted by the share of their variance that the label explains; and Fisher's discriminants
//     beside mildly weighted columns (candidates.go).
//  3. Gradient: it refines the last into one more, by neighbourhood components analysis (nca.go).
//  4. Trial: each site asks for a sample of its own rows of one fold, among all the sites' other folds, and tallies the votes
//     (tally.go). One search at the largest k serves every k. The tuner tries each candidate on each of the first four folds,
//     picks the simplest that is about as good as the best (choose.go), and tries that on the last fold.
//  5. Finish: each site compares that trial with what it can do alone, tuned in the same way on its own rows (gain.go).
//
// The last fold has no part in the choice, so its score is fair. The result is the same candidate, learned from all five
// folds. [Tuner.Evaluate] holds out each fold in turn, so its scores are a little high for a metric that was tuned on the same
// rows. A threshold suits only queries that are like the sites' rows.
//
// # What is disclosed
//
// The first three steps use only averages. The tuner learns, for each fold, how many each class has, their sums and sums of
// products, and the gradients. Trials ask for real rows. The tuner learns tallies of those by true class and votes, or their
// sums of errors, and a site learns the candidates, and the labels nearest each row that it asked for, in order.
//
// A tuner that changed the steps could choose metrics under which a tally says something of one extreme row. A site limits that
// by the number of steps that it takes in a run ([Site.Admit]), and by asking for the same secret sample throughout.
//
// # Limits
//
// There may be 2 to [MaxClasses] classes, or a quantity, and k is at most [MaxK]. The metric is Euclidean. Directions are
// learned only for rows of up to 1,024 cells, and fewer with many slaves.
package tune
