// Package scheme says what a way of answering queries must do. The conformance suite in package protocol holds every
// [Scheme] to the same answers and rules.
//
// Packages hidden, blind and pairs beneath it are the schemes, and each one's comment lists its messages. Packages neighbors
// and ranked are what they have in common. Packages sums and gauge are jobs that answer no query, and package rehearsal
// makes the digest by which two builds know that they compute alike.
//
// # Ways
//
// The rankers talk in rounds, and on a long link the rounds can cost more than the bytes. So a circuit is described once,
// and a scheme may offer several ways to run it:
//
//   - on shares with few gates, which sends least, and suits large batches and short links;
//   - on shares with few rounds, which suits middling batches under blind;
//   - garbled, which takes under ten rounds and about a hundred times the bytes, and suits small batches on long links.
//
// Each [Way] counts its rounds and bytes from its circuits. The asker multiplies those by what package gauge has measured,
// and takes the quickest. The choice depends on the batch's size and the links, and never on a query or a row. It changes
// neither an answer nor who must be trusted.
//
// # Adding a scheme
//
//  1. Write a package beneath this one that implements [Scheme]. It sees a batch as an [exchange.Exchange], and never the
//     network, the budget or the audit log. Its constructor refuses terms that it cannot serve. It describes any circuit with
//     package circuit, and runs it on an [mpc.Evaluator].
//  2. Add it to the table of protocols in package protocol, in order of what it discloses.
//  3. Run "go test ./protocol -update". The conformance suite then runs it in memory with every output, kind of data and shape
//     of federation. It checks the answers against a pooled search, and the messages against the scheme's routes.
//  4. Say in docs/security.md what each party learns under it, with tests for those claims.
package scheme
