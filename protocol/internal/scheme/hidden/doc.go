// Package hidden is the scheme in which nobody sees a query, a distance or another party's rows.
//
//  1. Each slave with rows deals shares of what it serves to the three rankers, who keep them in memory.
//  2. The asker sends each ranker a share of its queries, and every other party an empty message.
//  3. The rankers run package search.
//  4. The asker joins their three masked outputs.
//
// Rows and queries are first turned into whole numbers, as package fixed describes. What a query sends grows with the number
// of rows. One ranker learns about how many rows each slave serves, and which slab of them changed when. Two together learn
// all that every site serves, and every query.
//
// # Dealing
//
// A slave cuts what it serves into slabs of one size: 32 to 64 of them, or more if they would pass 1 MiB, or one for each row
// if there are fewer rows. It pads them by at most an eighth.
//
// Step 1 is part of every batch. Once the slave has charged the queries, it offers each ranker the numbers of the slabs that
// it serves. The ranker asks for any that it lacks, and searches those on offer alone (offer.go). So no batch can search rows
// that their site no longer serves, or has not charged for, and a restart needs no operator. The hub also has this done
// ahead, in batches with no queries, in which the rankers report their progress (progress.go).
//
// A reload deals only the slabs whose rows changed, under new seeds, and the rankers drop the old ones. They drop all of a
// slave's shares when its link ends. They hear of both through the hub, which by keeping the news back could make them hold
// old shares for longer, but not search them.
//
// A ranker's shares take 4 bytes for each cell and 20 for each row, and at most 8 GiB in all. They are never written to a file,
// and on Linux they are left out of core dumps. They can be swapped out, so a ranker should have no swap, or encrypted swap.
// Besides them, a ranker's searches take a bounded amount of memory, however many batches are in flight.
//
// # Tuning
//
// In a trial of tuning every slave asks, and is sent the rankers' masked outputs for its own queries. See [Jointly].
package hidden
