package scheme

import (
	"context"

	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/table"
)

// A Scheme is one way to answer, the search included, under one federation's terms. It is safe for concurrent use.
type Scheme interface {
	// Digest covers what the parties must compute alike, and the messages of a small batch would not show. Those messages
	// are hashed too. Builds with different digests refuse each other.
	Digest() []byte
	// Cost says what batches take when the rankers hold so many rows. With 0, as where they hold none, batches are largest.
	Cost(rows int) Cost
	// Ways lists the ways in which a batch can be answered. The first takes a batch of any size.
	Ways() []Way
	// Routes reports whether one party may send to another. It need not list the asker's message to each party.
	Routes(from, to exchange.Party) bool
	Disclosure() Disclosure

	// Ask starts the asker's part in one batch. A retry asks again.
	Ask(queries *knn.Rows) (Question, error)
	// Hold prepares a party's part. It is called for each slave, and for the hub if that ranks.
	Hold(self exchange.Party, rows Rows) (Holder, error)
}

// A Question is one batch of queries, at the asker.
type Question interface {
	// For returns the message with which a party's part begins. It may be empty.
	For(exchange.Party) []byte
	// Collect is the rest of the asker's part, once those messages have been sent.
	Collect(exchange.Exchange) (*Answers, error)
}

// A Holder is a party that is ready to answer.
type Holder interface {
	// Read checks the asker's message for a batch of so many queries, and returns the party's part in one of the ways. The
	// part is run only after the batch has been charged and logged, and nothing can be sent before then.
	Read(queries int, goal circuit.Goal, message []byte) (part func(exchange.Exchange) error, err error)
}

// Ask plays the asker's whole part in a batch.
func Ask(s Scheme, x exchange.Exchange, queries *knn.Rows) (*Answers, error) {
	question, err := s.Ask(queries)
	if err != nil {
		return nil, err
	}
	for p := exchange.Hub; p <= exchange.LastSlave; p++ {
		if !x.TakesPart(p) {
			continue
		}
		if err := x.Send(p, question.For(p)); err != nil {
			return nil, err
		}
	}
	return question.Collect(x)
}

// Await waits for the asker's message to a party, and returns the party's part, which is yet to be run.
func Await(h Holder, x exchange.Exchange, queries int, goal circuit.Goal) (part func(exchange.Exchange) error, err error) {
	message, err := x.Receive(exchange.Asker)
	if err != nil {
		return nil, err
	}
	return h.Read(queries, goal, message)
}

// Rows are what a party serves, and how it schedules a search.
type Rows struct {
	*table.Batch
	// Pace searches so many rows for so many queries, some at a time and in order, when the party has cores for it.
	Pace func(ctx context.Context, queries, rows int, search func(first, end int) error) error

	// These are for a scheme that is [Dealing]. Previous is the party's last Holder under the same terms, if it had one.
	Previous Holder
	// Dealt is told of each slab of shares that is sent to a ranker.
	Dealt func(ranker string, done, total int)
}

// Cost says what a scheme's batches take.
type Cost struct {
	// BatchSize is the most queries in a batch.
	BatchSize int
	// InFlight, if set, is the most whole batches that are worth running at once.
	InFlight int
	// Bytes is about how much the rankers send for a query, if they hold the rows.
	Bytes int
}

// A Way is one of a scheme's methods of running a batch. The asker's part is the same in all, and so are the answers.
type Way struct {
	// Goal tells it from the scheme's other ways.
	Goal       circuit.Goal
	MaxQueries int
	// Memory returns about the most bytes that a batch of so many queries takes at any one party. The hub admits batches by it.
	Memory func(queries int) int
	// Cost counts the rankers' work. It may be nil in a scheme's only way.
	Cost func(Size) mpc.Cost
}

// A Size is what a batch's cost depends on.
type Size struct {
	Queries int
	Sites   int // with rows
	Rows    int // that the rankers hold
}

// A Disclosure says what a scheme lets parties learn, in clauses that a person can read.
type Disclosure struct {
	Asker string // it follows "for each query the master learns"
	Sites string // a whole clause
}

// An OpenedError is a failure that depends on what the asker has opened. No other party may hear of it: a ranker that altered
// its output would learn something of the answer.
type OpenedError struct{ Err error }

func (e *OpenedError) Error() string { return e.Err.Error() }
func (e *OpenedError) Unwrap() error { return e.Err }

// Answers are those of one batch.
type Answers struct {
	// Labels holds, for each query, a class's index or a mean.
	Labels []float64
	// Probabilities holds each class's for each query in turn, if they are the output.
	Probabilities []float64
	// Clamped, if the scheme has a range, counts each query's numbers that were beyond it.
	Clamped []int
	// Pairs, if the asker saw any, returns what a site sent for a query. Only the sites that took part are counted.
	Pairs func(site, query int) (distances, labels []float64)
}
