package protocol

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/wire"
)

// Under Blind a batch goes through three stages:
//
//  1. Each site splits its lists into shares, one for each ranker.
//  2. The rankers run the circuit of package ranking around a ring.
//  3. The master joins their three masked outputs.
//
// A lone site has nobody to rank against, and sends the output itself.

func (c *contract) shape(sites, queries int) ranking.Shape {
	s := ranking.Shape{Sites: sites, K: c.K, Classes: len(c.Schema.Classes), Queries: queries, Output: ranking.Class}
	if c.Schema.Regress {
		s.Output = ranking.Sum
	} else if c.Output == Probabilities {
		s.Output = ranking.Counts
	}
	return s
}

// labelUnit is the step of fixed-point labels. It is a power of two, so whole
// numbers stay exact, and leaves room to add 64 labels in 63 bits.
func (c *contract) labelUnit() float64 {
	_, exponent := math.Frexp(c.LabelLimit)
	return math.Ldexp(1, exponent-57)
}

// words returns lists as the circuit takes them.
func (c *contract) words(l *lists) (keys, labels []uint64) {
	unit := 1.0
	if c.Schema.Regress {
		unit = c.labelUnit()
	}
	keys, labels = make([]uint64, len(l.distances)), make([]uint64, len(l.distances))
	for i, distance := range l.distances {
		keys[i], labels[i] = math.Float64bits(distance), uint64(int64(math.RoundToEven(l.labels[i]/unit)))
		if distance == padding {
			keys[i] = ranking.Padding
		}
	}
	return keys, labels
}

// sendShares is a site's part, with a ranker's if it is one.
func (b *batch) sendShares(nearest *lists) error {
	if len(b.rankers) == 0 {
		return b.voteAlone(nearest)
	}
	shape := b.shape(len(b.roster.sites()), nearest.queries())
	keys, labels := b.words(nearest)
	dealing := []byte(rand.Text())
	for i, share := range ranking.Share(shape, keys, labels) {
		if _, err := b.send(b.rankers[i], &wire.Message{Kind: wire.Kind_KIND_SHARES, Payload: share, Dealing: dealing}); err != nil {
			return err
		}
	}
	return b.rank(shape)
}

// rank is a ranker's part. It does nothing at any other party.
func (b *batch) rank(shape ranking.Shape) (err error) {
	place := slices.Index(b.rankers, b.self)
	if place < 0 {
		return nil
	}
	r := &ring{*b, b.rankers[(place+2)%3], b.rankers[(place+1)%3]}
	var seeds ranking.Seeds
	if seeds.Prev, err = b.offerSeed(r.prev); err != nil {
		return err
	}
	var shares [][]byte
	for _, lead := range b.leads() {
		l, err := b.receive(lead, wire.Kind_KIND_SHARES)
		if err != nil {
			return err
		}
		shares = append(shares, l.Payload)
		r.bindDealing(l.Dealing)
	}
	if seeds.Next, err = b.acceptSeed(r.next); err != nil {
		return err
	}
	output, err := ranking.Rank(shape, place, seeds, r, shares)
	if err != nil {
		return err
	}
	_, err = b.send(b.Master.ID, &wire.Message{Kind: wire.Kind_KIND_ANSWER, Payload: output})
	return err
}

// A ring joins a ranker to the other two.
type ring struct {
	batch      batch // a copy, with a binding of its own
	prev, next ID
}

// bindDealing makes the ring stop unless all three rankers hold shares from one
// dealing. A site deals again if the master repeats a batch after a reconnection.
func (r *ring) bindDealing(dealing []byte) {
	binding := sha256.Sum256(slices.Concat(r.batch.binding, dealing))
	r.batch.binding = binding[:]
}

func (r *ring) Exchange(out []byte) ([]byte, error) {
	if _, err := r.batch.send(r.prev, &wire.Message{Kind: wire.Kind_KIND_RING, Payload: out}); err != nil {
		return nil, err
	}
	in, err := r.batch.receive(r.next, wire.Kind_KIND_RING)
	return in.GetPayload(), err
}

// voteAlone sends what the circuit would output.
func (b *batch) voteAlone(nearest *lists) error {
	if nearest.held() < b.K {
		return ErrTooFewRows
	}
	var output []uint64
	_, words := b.words(nearest)
	for q := range nearest.queries() {
		labels := words[q*b.K:][:b.K]
		switch b.shape(1, 1).Output {
		case ranking.Class:
			ballot := knn.Ballot{Labels: nearest.labels[q*b.K:][:b.K]}
			output = append(output, uint64(ballot.Winner()))
		case ranking.Counts:
			output = append(output, make([]uint64, len(b.Schema.Classes))...)
			for _, class := range labels {
				output[q*len(b.Schema.Classes)+int(class)]++
			}
		case ranking.Sum:
			output = append(output, 0)
			for _, value := range labels {
				output[q] += value
			}
		}
	}
	payload, err := binary.Append(nil, binary.LittleEndian, output)
	if err == nil {
		_, err = b.send(b.Master.ID, &wire.Message{Kind: wire.Kind_KIND_ANSWER, Payload: payload})
	}
	return err
}

// collectOutput is the master's part.
func (b *batch) collectOutput(queries int) ([]Answer, error) {
	shape := b.shape(len(b.roster.sites()), queries)
	output, err := b.openOutput(shape)
	if err != nil {
		return nil, err
	}
	answers := b.newAnswers(queries, nil)
	for q := range answers {
		answer := &answers[q]
		switch shape.Output {
		case ranking.Class:
			answer.Label = float64(output[q])
		case ranking.Counts:
			for class, votes := range output[q*shape.Classes:][:shape.Classes] {
				answer.Probabilities[class] = float64(votes) / float64(b.K)
			}
			answer.Label = float64(slices.Index(answer.Probabilities, slices.Max(answer.Probabilities)))
		case ranking.Sum:
			answer.Label = float64(int64(output[q])) * b.labelUnit() / float64(b.K)
		}
		if shape.Output == ranking.Class && !b.allowsLabel(answer.Label) {
			return nil, fmt.Errorf("%w: the rankers' output is no class", ErrMalformed)
		}
	}
	return answers, nil
}

func (b *batch) openOutput(shape ranking.Shape) ([]uint64, error) {
	if len(b.rankers) == 0 {
		return b.loneOutput(shape)
	}
	if err := b.rank(shape); err != nil {
		return nil, err
	}
	var shares [3][]byte
	for i, ranker := range b.rankers {
		l, err := b.receive(ranker, wire.Kind_KIND_ANSWER)
		if err != nil {
			return nil, err
		}
		shares[i] = l.Payload
	}
	output, err := ranking.Open(shape, shares)
	if errors.Is(err, ranking.ErrTooFewRows) {
		return nil, ErrTooFewRows
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return output, nil
}

func (b *batch) loneOutput(shape ranking.Shape) ([]uint64, error) {
	lead := b.Sites[0].lead()
	l, err := b.receive(lead, wire.Kind_KIND_ANSWER)
	if err != nil {
		return nil, err
	}
	words := shape.Queries
	if shape.Output == ranking.Counts {
		words *= shape.Classes
	}
	output := make([]uint64, words)
	if n, _ := binary.Decode(l.Payload, binary.LittleEndian, output); n == 0 || n != len(l.Payload) {
		return nil, b.blame(lead, ErrMalformed)
	}
	return output, nil
}
