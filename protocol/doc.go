// Package protocol runs a federation: a [Master] sends queries to the [Slave]
// at each site, the sites search their own rows, and the nearest neighbours of
// all the rows decide the answer.
//
// Every party holds the same [Federation], which names the members and fixes
// what the master may learn. Slaves dial the master, and reach each other only
// through its relay. [StartLocal] runs a whole federation in one process.
//
// The parties are assumed to be semi-honest: they follow the protocol, and may
// study all that they see. [Federation.Disclosure] says what that is.
package protocol
