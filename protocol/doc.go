// Package protocol runs a federation, in which the nearest neighbours among all the sites' rows answer a query although no
// site gives its rows to another.
//
// Every party holds the same [Federation], which names the members and fixes who may learn what. Each site runs a [Slave]
// beside its rows. The slaves dial the [Master], which relays what they send each other, sealed from end to end. An [Asker],
// at the master or at a site, puts the queries and alone learns the answers. [StartLocal] runs them all in one process.
//
// # Trust
//
// The parties are assumed to be semi-honest: they follow the protocol, and may study all that they see.
// [Federation.Disclosure] says what that is. A ranker that alters its messages can change answers unnoticed, and any site can
// lie about its own rows.
//
// Sites do guard against a master that cheats with its requests:
//
//   - A site refuses a batch number that it has seen on that link, too few sites, and anything that the file does not allow.
//   - Sites that were told of different batches, or of different parties in one, cannot open each other's messages.
//   - Under [Blind], each slave passes on a hash of the queries that it was given, and the batch goes on only if all match. So
//     an asker cannot single out one site by sending far-away queries to the rest.
//   - Under [Hidden], shares that do not belong together fail the batch, and a query that is out of range gives only zeros.
//   - The master cannot ask in a site's name. By reporting false failures it could make a site that asks pay for a batch up to
//     12 times, which the audit logs would show.
//   - A site remembers its terms, and weaker ones need its operator's consent: see [Accept].
//
// # Missing sites
//
// By default every site answers. A batch waits for a missing one, for [DefaultWait] unless the asker chooses otherwise, and
// then fails and names it. With a quorum it goes on without those that have been gone for 2.5 s. The answer is then that of the
// rows which took part, and [Answer.Sites] names them. The rankers are always needed, and a site is present only when all of its
// slaves are.
//
// A batch that loses a site midway is asked again, up to six times in all. The sites charge for each attempt, since none can
// tell how much the asker had learned when it failed. A slave whose link ends redials at least once a second.
//
// # The jobs
//
// Each batch does one job. Package protocol/internal/mesh describes how its messages travel, and the rules for upgrades.
//
//	topk, dmin  The asker sends the queries. Each slave sends its k nearest to its site's first slave, which sends the
//	            asker the site's pairs, and how many rows it holds, up to k.
//	blind       The asker sends a salt and the queries, or only their hash to a party without rows. A site gathers its k
//	            nearest as above, and sends each ranker shares of them and that hash. The rankers run the circuit, and each
//	            sends the asker its masked output.
//	hidden      The asker sends each ranker shares of the queries, and the others an empty message. Each slave with rows
//	            offers the rankers its slabs, and sends those that one says it lacks. The rankers search, and each sends
//	            the asker its masked output.
//	deal        The hub begins it on any news of a slave. It has the same offers and slabs, and each ranker reports its
//	            progress.
//	gauge       The rankers send each other zeros, and the asker is told how long they took.
//	standing    A site tells the asker its budget left, the site's padded rows, and whether it can keep its records.
//	calibrate   The master sends an empty message. Each slave tells three sites whether it has rows and, once they give
//	            the go-ahead, sends the master its masked totals.
//	tune        The master sends one step of a run. The slaves go on as for calibrate, with a hash of the step. In a trial
//	            they first deal shares of their rows and queries, and the rankers search and send masked answers to the
//	            slave that asked.
//
// Nobody is charged for deal, gauge, standing or tune. Each [Way] is a job of its own, such as "blind, garbled".
// The file testdata/costs.txt has each scheme's rounds and bytes, and protocols.go says how to add a scheme.
package protocol
