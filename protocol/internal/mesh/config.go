package mesh

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/rs/zerolog"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// An Agreement is what every party must have in common.
type Agreement struct {
	Members *Members
	// Jobs are the only kinds of batch that may run, by name.
	Jobs map[string]*Job
	// Terms are the settings that Members and Jobs were made from. Parties with other terms refuse each other.
	Terms Terms
	// Digest hashes all that the parties must compute alike. Parties with another refuse each other.
	Digest []byte
}

// A Job is a kind of batch.
type Job struct {
	// Routes reports whether one party may send to another. The asker may always send to anyone.
	Routes func(from, to exchange.Party) bool
	// Askers are the parties whose processes may begin it.
	Askers []exchange.Party
	// Memory returns the most bytes that a batch takes at any one party. It is nil for a job that answers no query.
	Memory func(count int) int
	// Lengthy says that even a batch of one may send much.
	Lengthy bool
	// MaxCount is the most queries in a batch.
	MaxCount int
	Needs    Needs
	// WithHub says that [exchange.Hub] takes part.
	WithHub bool
}

// Needs says which sites a job cannot run without. All that are connected take part.
type Needs uint8

// What a job can need.
const (
	Quorum Needs = iota // what [Members.Permits] allows
	Everyone
	Nobody
)

// hash stands for the whole agreement in every key.
func (a *Agreement) hash() [sha256.Size]byte {
	terms := a.Terms.Hash()
	return sha256.Sum256(append(terms[:], a.Digest...))
}

// needsCards reports whether a slave ever sends to another.
func (a *Agreement) needsCards() bool {
	slaves := a.Members.Slaves(a.Members.Everyone())
	for _, job := range a.Jobs {
		if slices.ContainsFunc(job.Askers, func(p exchange.Party) bool { return p != exchange.Hub }) {
			return true
		}
		for _, from := range slaves {
			for _, to := range slaves {
				if from != to && job.Routes(from, to) {
					return true
				}
			}
		}
	}
	return false
}

// A Config describes one party.
type Config struct {
	Agreement
	Key crypto.PrivKey
	// Release is the party's version. The others show it, and nothing depends on it.
	Release string
	// Cipher protects the links to the hub. If it is nil, they have only TLS.
	Cipher Cipher
	// Responder plays a slave's part in each batch or, at the hub, the part of [exchange.Hub].
	Responder Responder
	Meter     Meter
	// Tap, if set at the hub, is shown each piece of a message that passes through. Tests use it to see what the hub can.
	Tap func(from, to exchange.Party, piece []byte)
	Log zerolog.Logger
}

// A Request describes a batch to a party that is to take part.
type Request struct {
	// Batch names it in logs, and is the same at every party.
	Batch string
	// Asker is the party whose process asks: [exchange.Hub] or a slave.
	Asker exchange.Party
	// Token is the name that the asker gives for its client, and may be empty. It is printable.
	Token string
	// Job is one of the agreement's, and Count within its limit, unless the request is refused.
	Job   string
	Count int
}

// A Responder takes part in batches that others begin. Its methods are called from many goroutines.
type Responder interface {
	// Respond plays the part. Of its error, the asker hears the kind and whom it blames.
	Respond(Request, exchange.Exchange) error
	// Refused is told of a batch that broke the agreement, and so was not given to Respond.
	Refused(Request, error)
}

// A Meter counts a party's work. Its methods are called from many goroutines.
type Meter interface {
	// Sent counts bytes before TLS. The hub leaves out those that it relays.
	Sent(bytes int)
	// Linked counts a completed handshake.
	Linked()
	// Failed counts a batch that this party asked for in vain.
	Failed()
	// Agreed counts the time since start as spent on keys, and Sealed as spent sealing or opening.
	Agreed(start time.Time)
	Sealed(start time.Time)
}
