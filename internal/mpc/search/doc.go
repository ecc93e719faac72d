// Package search finds each secret query's k nearest among secret rows, and votes, without anyone seeing a row, a query, a
// distance or a label. docs/hidden.md explains the method and its cost.
//
// Whoever has rows calls [DealSlab], once, and whoever has queries calls [DealQueries]. Three rankers call [Run] together,
// and the asker gives their three results to [ranking.Open]. If all follow the protocol, one ranker learns nothing but the
// numbers of rows and queries, and two together learn every row and query.
//
// A row x has a constant c, and its key for a query q is c - 2x·q, modulo 2^32. For every query within the bounds, every key
// must be below [Padding], or be Padding for a row that is not real. Rows are ranked by key, and equal keys by position.
//
//  1. Each ranker computes its term of every key, with no traffic (keys.go).
//  2. The rows are cut into heats. A tournament in each heat finds its least key, and keeps every match's difference.
//  3. A tree of merges finds the k heats with the least keys. The k nearest rows are in those.
//  4. Those heats' differences and labels are fetched, by secret selectors, and turned back into keys.
//  5. A tree of merges finds the k least of those keys, and their labels vote.
//
// Step 2 is nearly all of the cost, and does not grow with k. Steps 2, 3 and 5 run on shares or garbled (method.go).
package search
