package search_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/search"
	"github.com/hushknn/hushknn/internal/mpc/search/searchtest"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

func smallProblem(goal circuit.Goal) *searchtest.Problem {
	return randomProblem(rand.New(rand.NewPCG(1, 0)), ranking.Shape{K: 2, Classes: 3, Goal: goal}, 2, 9, 1, 100)
}

// FuzzReadSlab requires that a slab is filled only from a seed at ranker 0, and from as many bytes at the others.
func FuzzReadSlab(f *testing.F) {
	shape := smallProblem(circuit.FewGates).Shape
	size := shape.SlabSize(1)
	rows := search.Rows{Words: []uint32{1, 2, 5}, Labels: []uint64{1}}
	for ranker := range sharing.Parties {
		f.Add(uint8(ranker), shape.DealSlab(make([]byte, size), rows, [sharing.SeedSize]byte{1}, ranker))
	}
	f.Fuzz(func(t *testing.T, which uint8, message []byte) {
		ranker := int(which) % sharing.Parties
		slab := make(search.Slab, size)
		if search.ReadSlab(slab, message, ranker) != nil {
			return
		}
		if ranker == 0 && len(message) != sharing.SeedSize || ranker != 0 && !bytes.Equal(slab, message) {
			t.Errorf("ranker %d read %x as %x", ranker, message, slab)
		}
	})
}

// FuzzQueries gives one ranker any message in place of its share of a query. The search must then fail.
func FuzzQueries(f *testing.F) {
	p := smallProblem(circuit.FewGates)
	slabs := p.DealRows(4)
	honest := search.DealQueries(rand.NewChaCha8([32]byte{}), []uint32{1, 2})
	for ranker, message := range honest {
		f.Add(uint8(ranker), message)
	}
	f.Fuzz(func(t *testing.T, which uint8, message []byte) {
		ranker := int(which) % sharing.Parties
		messages := honest
		messages[ranker] = message
		err := searchtest.NewTranscript().Run(p.Shape, slabs, messages, 1)
		if (err == nil) != bytes.Equal(message, honest[ranker]) {
			t.Errorf("ranker %d was given %x, and the search gave %v", ranker, message, err)
		}
	})
}

// FuzzMessage overwrites the start of one message between the rankers, on shares or garbled, and may change its length.
// No ranker may crash or hang, or take a message of the wrong length.
func FuzzMessage(f *testing.F) {
	problems := []*searchtest.Problem{smallProblem(circuit.FewGates), smallProblem(circuit.FewProducts)}
	for which, p := range problems {
		for channel, ring := range run(f, p).Rings {
			for ranker, received := range ring.Received {
				for nth := 0; nth < len(received); nth += 1 + nth {
					f.Add(uint8(which), uint8(channel), uint8(ranker), uint8(nth), int8(nth%3-1), []byte{0xff})
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, which, channel, ranker, nth uint8, growth int8, start []byte) {
		p := problems[int(which)%len(problems)]
		transcript := searchtest.NewTranscript()
		var resized bool
		transcript.Rings[channel%search.Channels].Tamper = func(party, taken int, body []byte) []byte {
			if party != int(ranker) || taken != int(nth) || len(body) == 0 {
				return body
			}
			resized = growth != 0
			body = slices.Concat(body, make([]byte, 128))[:max(0, len(body)+int(growth))]
			copy(body, start)
			return body
		}
		err := transcript.Run(p.Shape, p.DealRows(4), p.DealQueries(0, 1), 1)
		if resized && err == nil {
			t.Error("a message of the wrong length was accepted")
		}
	})
}
