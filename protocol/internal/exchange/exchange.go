// Package exchange is what the network and the ways of answering know of each other: parties, one party's view of one
// batch, and the kinds of failure.
package exchange

import "context"

// A Party is a role in a batch. One process may play several.
type Party uint8

// The parties. The slaves follow FirstSlave in the order of the federation file.
const (
	// Asker is whoever puts the queries, and alone learns the answers.
	Asker Party = iota
	// Hub is the master in any other role, such as the third ranker of two sites.
	Hub
	FirstSlave
	LastSlave = FirstSlave + 127
)

// Limits on what one party sends to another in a batch.
const (
	// MaxMessage is the most bytes in a message.
	MaxMessage = 64 << 20
	// MaxUnread is the most bytes that may have been sent and not yet received, on all channels.
	// A scheme with more to say waits for replies.
	MaxUnread = 64 << 20
)

// An Exchange is one party's view of one batch. A batch is never resumed: a retry is a new one, with new seeds.
//
// Messages between two parties arrive whole and in order, and nobody else can read or alter them. They arrive only if
// both parties agree on the file, the batch and who takes part. Calls may run at once, except two that send to, or two
// that receive from, the same party.
//
// The batch is over once the asker's part has returned. So no party may wait for a message that is sent after the last one
// to the asker.
type Exchange interface {
	// Context ends when the batch does. Receive then fails with its cause.
	Context() context.Context
	Self() Party
	// TakesPart reports whether a party is in the batch, as under a quorum not every site is.
	TakesPart(Party) bool
	// Send does not wait for the message to arrive, and does not keep it. A party may send to itself.
	Send(to Party, message []byte) error
	// Receive waits for a party's next message. The caller may change it, until the next Receive from that party or the
	// end of its part in the batch.
	Receive(from Party) ([]byte, error)
	// Seed returns a secret for this batch that only the two parties know.
	Seed(with Party) ([32]byte, error)
	// Channel returns the party's view of another of the batch's channels. Each has its own messages and seeds, so that
	// two conversations between the same parties can run at once. The batch starts on channel 0.
	Channel(n uint8) Exchange
	// Until returns the same view with another Context, which must derive from this one's.
	Until(context.Context) Exchange
	// Stay returns a context that outlasts the batch, and ends when a party that takes part leaves or is cut off from this one.
	Stay(Party) context.Context
}
