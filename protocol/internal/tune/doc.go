// Package tune learns a metric, k and a threshold from totals over a federation's sites, and scores them.
//
// It knows nothing of networks or shares. A [Tuner] asks a [Pool] for the totals of one [Step] after another, and each [Site]
// works out its own part of them. The steps are these:
//
//  1. Census: how many rows the sites serve in each fold.
//  2. Scatter: their means and products. From those, the tuner makes a few candidate metrics for each choice of folds.
//  3. Gradient: it refines one by neighbourhood components analysis (nca.go).
//  4. Trial: each site asks for its own rows of one fold, among all the sites' other folds, and tallies the votes (tally.go).
//     The tuner picks the simplest candidate that is about as good as the best (choose.go), and tries it on the last fold.
//  5. Finish: each site compares that with what it can do alone (gain.go).
//
// The first three use only what is served. The last fold has no part in the choice, so its score is fair.
package tune
