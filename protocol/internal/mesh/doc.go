// Package mesh carries batches of messages between the parties of a federation. It knows nothing of what they mean.
//
// The network is a star. Each slave dials the [Hub] and is then a [Spoke], with one link. A link is a libp2p stream under
// TLS, on which the two ends have checked that their builds and their terms agree.
//
// Two slaves that can reach each other may also have a direct link, for their own messages (direct.go).
//
// An [Asker] begins a batch. The hub tells all who take part, relays their messages, and ends the batch if one fails or
// is lost. Each party sees the batch as an [exchange.Exchange].
//
// Messages are sealed from end to end. The hub and a slave use the keys of their [Cipher]. Two slaves use an X25519
// agreement between their cards, which are keys that last for one link and are signed by the slaves' identity keys. So
// the hub can neither read nor alter what it relays. Every key and seed of a batch derives from its binding: a hash of the
// terms, the build, the batch's number, its job and the cards of all who take part. Parties that were told different things
// cannot open each other's messages.
//
// docs/protocol.md gives the messages and their order.
package mesh
