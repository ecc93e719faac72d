// Package ranked is what the schemes with rankers have in common: their limits, their ring, labels in fixed point, and the
// opening of answers.
package ranked

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
)

// Terms are a federation's, for a scheme with rankers.
type Terms struct{ *scheme.Terms }

// Check reports why a protocol that ranks on shares cannot serve the terms.
func (t Terms) Check(protocol string) error {
	switch {
	case t.ByDistance:
		return fmt.Errorf("distance weights need every neighbour's distance, which %s does not give the master; use protocol topk",
			protocol)
	case t.K > ranking.MaxK:
		return fmt.Errorf("k is %d, and %s serves at most %d", t.K, protocol, ranking.MaxK)
	case len(t.Schema.Classes) > ranking.MaxCounts:
		return fmt.Errorf("the label has %d classes, and %s serves at most %d; a numeric label needs Hints.Regress",
			len(t.Schema.Classes), protocol, ranking.MaxCounts)
	case t.Schema.Regress && t.LabelLimit < 0x1p-900:
		return fmt.Errorf("label_limit must be a positive bound on the size of any label, which %s regression needs", protocol)
	}
	return nil
}

// Trust says what the rankers are trusted not to do, as the end of a sentence.
func (t Terms) Trust() string {
	switch {
	case len(t.Rankers) == 0:
		return ""
	case t.Rank(exchange.Hub) >= 0:
		return ", so long as the master, being the third ranker, follows the protocol, is run by neither site and colludes with neither"
	}
	var names []string
	for _, ranker := range t.Rankers {
		names = append(names, ranker.Name)
	}
	return fmt.Sprintf(", so long as no two of the rankers (%s) collude", strings.Join(names, ", "))
}

// Shape returns the shape of a ranking of so many lists and queries.
func (t Terms) Shape(lists, queries int) ranking.Shape {
	s := ranking.Shape{Sites: lists, K: t.K, Classes: len(t.Schema.Classes), Queries: queries, Output: ranking.Class}
	if t.Schema.Regress {
		s.Output = ranking.Sum
	} else if t.Probabilities {
		s.Output = ranking.Counts
	} else {
		s.Votes = knn.VotesToReach(t.Threshold, t.K)
	}
	return s
}

// labelUnit is the step of fixed-point labels. It is a power of two, so whole numbers stay exact, and it leaves room to
// add 64 labels in 63 bits.
func (t Terms) labelUnit() float64 {
	if !t.Schema.Regress {
		return 1
	}
	_, exponent := math.Frexp(t.LabelLimit)
	return math.Ldexp(1, exponent-57)
}

// Words returns labels as the circuits take them.
func (t Terms) Words(labels []float64) []uint64 {
	unit := t.labelUnit()
	words := make([]uint64, len(labels))
	for i, label := range labels {
		words[i] = uint64(int64(math.RoundToEven(label / unit)))
	}
	return words
}

// Answers turns a ranking's output into answers.
func (t Terms) Answers(output []uint64, queries int) (*scheme.Answers, error) {
	answers := t.NewAnswers(queries)
	classes := len(t.Schema.Classes)
	for q := range queries {
		switch {
		case t.Schema.Regress:
			answers.Labels[q] = float64(int64(output[q])) * t.labelUnit() / float64(t.K)
		case t.Probabilities:
			votes := output[q*classes:][:classes]
			for class, n := range votes {
				answers.Probabilities[q*classes+class] = float64(n) / float64(t.K)
			}
			answers.Labels[q] = t.Decide(answers.Probabilities[q*classes:][:classes])
		case output[q] >= uint64(classes):
			return nil, fmt.Errorf("%w: the rankers' output is no class", exchange.ErrMalformed)
		default:
			answers.Labels[q] = float64(output[q])
		}
	}
	return answers, nil
}

// Collect is the end of the asker's part: it joins the rankers' three outputs.
func (t Terms) Collect(x exchange.Exchange, shape ranking.Shape) (*scheme.Answers, error) {
	outputs, err := t.Outputs(x)
	if err != nil {
		return nil, err
	}
	answers, err := t.open(shape, outputs)
	if err != nil {
		return nil, &scheme.OpenedError{Err: err}
	}
	return answers, nil
}

// Outputs returns the next message of each ranker.
func (t Terms) Outputs(x exchange.Exchange) (outputs [3][]byte, err error) {
	for i := 0; i < len(t.Rankers) && err == nil; i++ {
		outputs[i], err = x.Receive(t.Rankers[i].Party)
	}
	return outputs, err
}

func (t Terms) open(shape ranking.Shape, outputs [3][]byte) (*scheme.Answers, error) {
	output, err := ranking.Open(shape, outputs)
	if errors.Is(err, ranking.ErrTooFewRows) {
		return nil, exchange.ErrTooFewRows
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", exchange.ErrMalformed, err)
	}
	return t.Answers(output, shape.Queries)
}

// Channels returns a batch's channels, as one of the rankers sees them.
func (t Terms) Channels(batch exchange.Exchange) sharing.Channels {
	place := t.Rank(batch.Self())
	return func(n int) (sharing.Ring, sharing.Seeds, error) {
		x := batch.Channel(uint8(n))
		prev, prevErr := x.Seed(t.Rankers[(place+2)%3].Party)
		next, nextErr := x.Seed(t.Rankers[(place+1)%3].Party)
		return ring{x: x, rankers: t.Rankers}, sharing.Seeds{Prev: prev, Next: next}, cmp.Or(prevErr, nextErr)
	}
}

type ring struct {
	x       exchange.Exchange
	rankers []scheme.Ranker
}

func (r ring) Send(to int, message []byte) error { return r.x.Send(r.rankers[to].Party, message) }

func (r ring) Receive(from, _ int) ([]byte, error) { return r.x.Receive(r.rankers[from].Party) }
