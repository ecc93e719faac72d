package ranking

import (
	"fmt"
	"math/bits"

	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/garbling"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// Output is what a ranking discloses about the k nearest labels.
type Output uint8

const (
	// Class is the commonest label, and the lowest of them if several tie.
	Class Output = iota
	// Counts is the number of votes for each class.
	Counts
	// Sum is the labels' total, as 64-bit integers that wrap around.
	Sum
	// Labels is the k labels themselves. A label may be any number of LabelBits.
	Labels
)

// Limits on a shape.
const (
	MaxSites = 64
	MaxK     = 50
	// MaxCounts is the most classes whose votes Counts can give.
	MaxCounts = 1000
)

// These could have other values, but all the parties must have the same.
const (
	maxBatch    = 8192     // larger batches fall out of the processor's cache
	batchMemory = 64 << 20 // about the most that a batch takes at one party
)

const keyBits = 64

// A Shape is all that is public about a batch. It alone fixes the number and
// length of the messages.
type Shape struct {
	Sites, K int
	Classes  int // ignored by Sum
	Queries  int
	Output   Output
	// Votes, if set, makes Class 1 if so many of the labels are, and otherwise 0. There must be two classes.
	Votes int
	// Goal says how the circuits are built. Those with few products are garbled.
	Goal circuit.Goal
}

// Validate reports whether a shape can be ranked. It ignores s.Queries.
func (s Shape) Validate() error {
	switch {
	case s.Sites < 1 || s.Sites > MaxSites:
		return fmt.Errorf("ranking takes 1 to %d sites, not %d", MaxSites, s.Sites)
	case s.K < 1 || s.K > MaxK:
		return fmt.Errorf("ranking takes k from 1 to %d, not %d", MaxK, s.K)
	case s.Output > Labels:
		return fmt.Errorf("ranking has no output %d", s.Output)
	case s.Output != Sum && s.Classes < 1:
		return fmt.Errorf("ranking needs at least 1 class, not %d", s.Classes)
	case s.Votes != 0 && (s.Classes != 2 || s.Votes < 1 || s.Votes > s.K):
		return fmt.Errorf("a threshold needs two classes and 1 to %d votes", s.K)
	case s.Output == Counts && s.Classes > MaxCounts:
		return fmt.Errorf("ranking counts votes for at most %d classes, not %d", MaxCounts, s.Classes)
	}
	return nil
}

func (s Shape) validateBatch() error {
	if err := s.Validate(); err != nil {
		return err
	}
	if s.Queries < 1 || s.Queries > maxBatch {
		return fmt.Errorf("a batch holds 1 to %d queries, not %d", maxBatch, s.Queries)
	}
	return nil
}

// BatchSize is the most queries that a batch of a valid shape should hold. It
// bounds memory and keeps every message under 32 MiB. It ignores s.Queries.
func (s Shape) BatchSize() int {
	if s.Goal == circuit.FewProducts {
		return max(1, min(maxBatch, batchMemory/s.labelMemory()))
	}
	values, _ := s.values()
	perQuery := max(sharing.Footprint(s.lastProgram()), 64*values) // in bits
	if s.merges() {
		perQuery = max(perQuery, s.Sites/2*sharing.Footprint(s.merging().program(s.format())))
	}
	perQuery += 4 * s.Sites * s.listBits() // two components of each list, and of each merged list
	return min(maxBatch, 8*(batchMemory/perQuery))
}

// Memory returns about the most bytes that a batch takes at one ranker, messages included.
func (s Shape) Memory() int {
	inputs := s.Sites * s.listBits()
	memory := 2 * inputs * sharing.RowMemory(s.Queries)
	memory += 3 * inputs * sharing.RowSize(s.Queries) // the sites' messages, in buffers that may be twice as large
	if s.Goal == circuit.FewProducts {
		return memory + s.Queries*s.labelMemory() + min(s.Cost().Bytes, garbling.MaxUnread)
	}
	memory += sharing.RowMemory(s.Queries) * (sharing.Footprint(s.lastProgram()) - 2*s.lastProgram().Inputs)
	if s.merges() {
		// Each level of merges keeps its inputs and outputs, and has half the lists of the last.
		levels := bits.Len(uint(s.Sites))
		memory += 6 * s.listBits() * (levels*sharing.RowMemory(0) + sharing.RowSize(s.Sites*s.Queries))
		memory += sharing.RowMemory(s.Sites/2*s.Queries) * sharing.Footprint(s.merging().program(s.format()))
	}
	return memory
}

// labelMemory returns the bytes of one garbled query's labels: those of the inputs, and of a level's inputs and outputs.
func (s Shape) labelMemory() int { return 3 * max(s.Sites, 2) * s.listBits() * garbling.LabelSize }

// Cost counts what [Rank] takes, once it has the sites' shares.
func (s Shape) Cost() mpc.Cost {
	counter := mpc.Counter{Garbled: s.Goal == circuit.FewProducts}
	_, _ = evaluate(s, &counter, make([][]byte, s.Sites)) // a counter never fails
	return counter.Cost
}

// LabelBits returns how many low bits of a label count.
func (s Shape) LabelBits() int {
	if s.Output == Sum {
		return 64
	}
	return bits.Len(uint(s.Classes - 1))
}

func (s Shape) listBits() int { return s.K * (keyBits + s.LabelBits()) }

// OutputWires returns how many wires are opened.
func (s Shape) OutputWires() int {
	count, width := s.values()
	return 1 + count*width
}

// values is how many numbers answer one query, and how wide each is.
func (s Shape) values() (count, width int) {
	switch s.Output {
	case Counts:
		return s.Classes, bits.Len(uint(s.K))
	case Labels:
		return s.K, s.LabelBits()
	}
	return 1, s.LabelBits()
}
