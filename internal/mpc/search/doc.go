// Package search finds each secret query's k nearest among secret rows, and votes, without anyone seeing a row, a query, a
// distance or a label.
//
// Whoever has rows calls [Shape.DealSlab], once, and whoever has queries calls [DealQueries]. Three rankers call [Search.Run]
// together, and the asker gives their three results to [ranking.Open]. If all follow the protocol, one ranker learns nothing
// but the numbers of rows and queries, and two together learn every row and query.
//
// A row x has a constant c, and its key for a query q is c - 2x·q, modulo 2^32. If c is x·x plus an offset, keys order the rows
// as their distances do. For every query within the bounds, every key must be below [Padding], or be Padding for a row that is
// not real. Rows are ranked by key, and equal keys by position.
//
//  1. The rankers hold r, x+r and x-r of each cell. So each computes its term of every key with one multiplication for each
//     cell, and no traffic (keys.go).
//  2. The rows are cut into heats of about √(rows/k). A tournament in each heat finds its least key, and keeps every match's
//     difference. A match turns the difference into bits, takes its sign, and adds the difference if that is negative, as in
//     Mohassel and Rindal's ABY3 (CCS 2018).
//  3. A tree of merges finds the k heats with the least keys. The k nearest rows are in those.
//  4. Those heats' differences and labels are fetched, by secret selectors, and turned back into keys. That is cheap, since an
//     XOR of any number of ANDs costs one bit.
//  5. A tree of merges finds the k least of those keys, and their labels vote as in package ranking.
//
// Step 2 is nearly all of the cost, and does not grow with k. Steps 2, 3 and 5 run on shares or garbled (method.go).
//
// An asker is not trusted to deal well. The rankers compare hashes of the shares that they have in common, and stop with
// [ErrMismatch] if those differ. They also check, on shares, that each query is within the bounds. One that is not gives only
// zeros, so an asker cannot make keys wrap.
package search
