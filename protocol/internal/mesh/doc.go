// Package mesh carries batches of messages between the parties of a federation. It knows nothing of what they mean.
//
// The network is a star. Each slave dials the [Hub] and is then a [Spoke], with one link: a libp2p stream named /hushknn/1,
// under TLS 1.3. An [Asker] begins a batch. The hub tells all who take part, relays their messages, and ends the batch if one
// fails or is lost. Each party sees the batch as an [exchange.Exchange].
//
// Two slaves that can reach each other may also have a direct link, /hushknn/direct/1, which carries the same data frames on
// one stream each way. The file direct.go describes it.
//
// # The order of messages
//
// Package wire defines the messages that are named here.
//
//	slave → hub     Hello: terms, build
//	hub → slave     Hello: terms, build, session, key offer
//	slave → hub     Join: key reply, card
//	hub → slave     Presence, of each slave
//	hub → others    Presence, of the new one
//
//	asker → hub     Begin: job, count, roster, token
//	                (the hub waits until the parties have memory for the batch)
//	hub → slaves    Begin
//	asker → slaves  the job's first message, sealed
//	                (each slave checks, charges and logs the batch)
//	slave → slave   the job's messages, sealed
//	slave → asker   its part of the answer, sealed
//	asker → hub     end
//
// # Frames
//
// Hello and Join each follow their length, in four big-endian bytes. All that comes after them is in frames of at most 128 KiB,
// with this big-endian header:
//
//	bytes  field
//	4      the frame's length, with the header
//	8      the batch's number, which rises for each asker
//	1      the party whose process asks
//	1, 1   the sending and the receiving party: 0 is the asker, 1 the hub, and the slaves follow in the file's order
//	1      the kind
//	1      the channel, which lets two parties hold several conversations in a batch
//	1      1 if the message goes on in the next frame
//	1      the lane of a data frame's batch: 0 if it is small, and 1 if large
//	1      zero
//
// These are the kinds:
//
//	1  data      on any route of the job       a piece of a message; the seal covers the header too
//	2  Begin     asker to hub, hub to all      a batch starts
//	3  Failure   anyone to hub, hub to asker   the batch has failed: the kind of failure, and whom it concerns
//	4  end       asker to hub, hub to slave    the asker has its answers; the batch is over
//	5  Presence  hub to slave                  a slave has come, gone or been refused; sent only if slaves send to each other
//	6  leaving   slave to hub                  send no more batches, and hang up when none is in flight
//	7  news      slave to hub                  what the slave holds has changed
//	8  started   hub to asker                  a large batch has been admitted; a small one's asker does not wait to hear
//	9  ack       either way                    in place of a batch's number, the bytes of data frames read so far
//
// A message has at most 64 MiB, and a batch fails if one party gets that far ahead of another's reading. Sending only queues,
// so a ring cannot deadlock.
//
// # Sharing the parties and the links
//
// The hub starts a batch only when there is memory for it, and then takes the asker that is using least. A batch that waits has
// cost nothing. Where several may ask, none takes over three quarters of that memory.
//
// On a link, frames that steer leave first, and then those of batches of up to [SmallBatch] queries. The others take turns,
// within a window that is kept just wide enough to fill the link. The hub holds those of long jobs back while a small batch
// runs, but leaves them a third of the time.
//
// An asker keeps up to [MaxInFlight] small batches in flight, and as many larger ones. A lost link fails the batches that it was
// in, and the asker begins each anew, up to [MaxAttempts] times in all. Every party gives up on a batch after 15 minutes.
//
// # Keys
//
// Each party has an Ed25519 key, and the federation file lists the IDs. TLS proves the ID at each end, and an unlisted one is
// dropped before any message. There is no discovery and no enrolment.
//
// Messages are sealed from end to end. The hub and a slave use the keys of their [Cipher], which are fresh for each link. For
// each link a slave also makes an X25519 key and signs it with its identity key. That is its card, and two slaves agree a secret
// from their cards. Low-order keys are refused. So the hub can delay or drop what it relays, but not read or alter it. TLS also
// has ML-KEM, but cards do not: a hub that kept what it relayed could read it with a large quantum computer.
//
// From the secret, which binds both public keys, HKDF-SHA256 derives an AES-256-GCM key for each sender, receiver and channel of
// a batch, and likewise the seeds for masks and garbled labels. Each depends on the batch's binding: a hash of the terms, the
// digest, the hub's session, the batch's number, its job and the cards of all who take part. So parties that were told different
// things cannot open each other's messages. The nonce is a counter, so an altered, replayed or reordered message fails its batch.
// A failed batch is never resumed: its retry has a new number and new seeds. The source paper's own cipher multiplies each
// message by one reused key, and is not used.
//
// The hub reads each Begin, and so knows who asks, how many queries, and under which token's name. Of a failure it is told only
// the kind, and whom that concerns. It tells the slaves each other's versions, and why one is absent.
//
// # Upgrades
//
// Parties that compute differently could give wrong answers with no error. Even the order of two independent gates matters. So
// the hellos carry three things, which are compared in this order:
//
//  1. The [Revision], which covers the messages and all that the digests cover. If it differs, both ends say to upgrade the
//     party with the lower one.
//  2. The [Terms], which are every setting of the federation file. Both ends say which differ.
//  3. The digest, which covers how cells are encoded, and distances, ties, labels, shares, gates, masks and totals. Both ends say
//     to upgrade the party that was built from older or changed source, or else the slave.
//
// The digest comes from the messages of a small batch, which each party rehearses by itself on made-up rows, so nobody has to
// remember to change it.
//
// Releases with one revision work together, and can be installed one party at a time. A release that raises the revision says so
// in the changelog. Parties can still be upgraded one at a time, with no wrong answer: the federation answers again once the
// master and enough sites run it.
//
// The file protocol/testdata/digests.txt holds the revision with its digests and terms' hashes, and a test fails when they move.
// If a release has been made since the revision last rose, raise it before you update that file.
//
// Hello keeps its fields, and the stream its name, so that any two releases can tell which is behind. The first release knows no
// revisions, and reports a setting called "a protocol revision: upgrade this party".
package mesh
