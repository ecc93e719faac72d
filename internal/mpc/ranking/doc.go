// Package ranking finds the k nearest among several sites' neighbours, and votes, without anyone seeing a distance or a label.
//
// Each site calls [Share] and sends one message to each of three rankers. They call [Rank] together, and whoever is to learn
// the answers calls [Open] on their three results. If all follow the protocol, one ranker learns nothing, two together learn
// every site's list, and the opener learns only the answers. The number and length of the messages depend only on the [Shape].
//
// # The circuit
//
// A list has k entries, nearest first. An entry is a label and a key, which is the bits of the distance: floats that are not
// negative sort as their bits do. A site with fewer than k rows fills its list with [Padding]. Equal keys go to the earlier
// site. Comparisons are most of the cost, and the k nearest of all the lists are found in one of two ways:
//
//   - Selection keeps a secret position in each list, and takes a few runs of entries at each step, so that the steps grow with
//     the logarithm of k (select.go). It is used for up to 12 sites, where it has the fewer gates and gates are what counts.
//   - Merging joins the lists in a tree (merge.go). One merge compares a[i] with b[j] wherever i + j < k, which is the source
//     paper's ±1 mapping table less the cells that cannot matter. That takes few rounds, but its bytes grow with k², so long
//     lists and garbled ones go through Batcher's network instead, unless rounds are what counts. The last two lists need only
//     the nearer of each a[i] and b[k-1-i].
//
// If any of the k is padding, every label becomes zero, and a flag says that there were too few rows. Otherwise the labels
// give the [Output], which does not show their order unless it is [Labels]. For a class, the votes are counted and compared
// or, if there are many classes, each label scores its later repeats (vote.go).
package ranking
