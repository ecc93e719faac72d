// Package site decides what a slave may serve, and keeps what it must remember between runs: its groups, the terms
// that it has agreed to, and what its operator has consented to.
//
// A load has two steps. [State.Prepare] works out what would be served, and changes nothing. [State.Commit] stores that,
// and only then may it be served. If either fails, a running slave serves nothing new. Package protocol then withdraws
// the erased rows that it can recognise.
//
// # Consents
//
// A load that would disclose more than the operator has agreed to fails with a [ConsentError], which says which [Consent]
// would allow it. The first federation file that a slave serves needs none. [Terms] are what later files are compared by.
//
// # The state directory
//
// Each file says which version of its format it has, and one from a newer release is refused.
//
//	site.json  the terms last served under, the consents, and the generation
//	groups     who is averaged with whom, and the averages, sealed under the slave's key
//	site.lock  nothing; it is locked while those two are changed
//
// Both files are replaced whole. Package ledger adds the budgets, the audit log and a lock that keeps other slaves out, and
// package protocol adds the site's gain from tuning.
//
// With the slave's key, the groups give the averages, and a short hash of each cell, from which a value can be guessed.
//
// # Lost and restored state
//
// Grouping people anew can give their rows away, and a budget that starts again is no limit. So the state has a random ID,
// and a generation that rises at each start, reload and stop. Both are also written to the mark, a file beside the key. A
// state that has another ID, or is behind its mark, needs consent. The mark must be moved with the key.
//
// Nothing else remembers the generation, which has two consequences. A state that is restored together with its mark goes
// unnoticed, so the two are best kept apart. And where the mark cannot be written, so does an older copy of the state;
// there every empty state needs consent, the first included.
package site
