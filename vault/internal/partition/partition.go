// Package partition divides rows into blocks so that a query's neighbours lie in few of them, and tells a query which.
package partition

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// A Method is a way to divide rows: [KMeans] or [LSH].
type Method interface {
	// divide emits blocks and notes in m how to find them. It must learn nothing from the held-out rows that would
	// make their neighbours easier to find than another query's.
	divide(ctx context.Context, j job, m *Map) error
}

type job struct {
	rows    *block.Sequence
	space   knn.Space
	heldOut map[uint32]bool
	emit    func(*block.Block) error
}

// A Map tells which blocks a query should read. Blocks are numbered in the order in which they were emitted.
type Map struct {
	Cover   int    `json:"cover"`           // the blocks below this number hold every row between them
	Steps   []Step `json:"steps,omitempty"` // by rising K
	HeldOut int    `json:"held_out"`        // how many rows the steps were measured on

	Centres   *knn.Rows  `json:"-"`                   // for k-means, one a block
	Divisions []Division `json:"divisions,omitempty"` // for LSH
}

// A Step says how many blocks a query for at most K neighbours reads at first, and what share of them the held-out rows
// then found.
type Step struct {
	K      int     `json:"k"`
	Blocks int     `json:"blocks"` // 0 for LSH's own rule of one or two from each division
	Recall float64 `json:"recall"`
}

const (
	fewestRows = 5000      // to be worth partitioning
	flatBytes  = 256 << 10 // in each block of rows that are not partitioned
)

// Divide passes the rows to emit in blocks, each in the order of its serials, and measures how many of them a query
// must read for the given recall. A recall of 0 takes LSH's own rule instead. The map is nil if the rows are so few,
// or the recall so high, that every query should read every block.
func Divide(ctx context.Context, rows *block.Sequence, space knn.Space, method Method, recall float64,
	emit func(*block.Block) error,
) (*Map, error) {
	if rows.Len() < fewestRows || recall == 1 {
		return nil, divideFlat(ctx, rows, emit)
	}
	t, err := newTrial(ctx, rows, space)
	if err != nil {
		return nil, err
	}
	m := &Map{HeldOut: len(t.heldOut)}
	err = method.divide(ctx, job{rows: rows, space: space, heldOut: t.heldOut, emit: func(b *block.Block) error {
		t.observe(b)
		return emit(b)
	}}, m)
	if err != nil {
		return nil, err
	}
	router, err := NewRouter(m, space)
	if err != nil {
		return nil, err
	}
	m.Steps, err = t.calibrate(ctx, router, recall)
	return m, err
}

// divideFlat cuts the rows into blocks of nearly equal length, as they come.
func divideFlat(ctx context.Context, rows *block.Sequence, emit func(*block.Block) error) error {
	size := ceilDiv(rows.Len(), ceilDiv(rows.Len()*rows.RowBytes(), flatBytes))
	next := new(block.Block)
	left := rows.Len()
	return rows.Each(ctx, 1, func(b *block.Block) error {
		for lo := 0; lo < b.Len(); {
			hi := min(b.Len(), lo+size-next.Len())
			next.Extend(b.Pick(block.Span(lo, hi)))
			left -= hi - lo
			if next.Len() == size || left == 0 {
				if err := emit(next.InOrder()); err != nil {
					return err
				}
				next = new(block.Block)
			}
			lo = hi
		}
		return nil
	})
}

func ceilDiv(a, b int) int { return (a + b - 1) / max(b, 1) }

// Step returns the step for k neighbours. Beyond the last that was measured, it reads more in proportion.
func (m *Map) Step(k int) Step {
	for _, step := range m.Steps {
		if k <= step.K {
			return step
		}
	}
	last := m.Steps[len(m.Steps)-1]
	last.Blocks = int(min(float64(m.Cover), math.Ceil(float64(last.Blocks)*float64(k)/float64(last.K))))
	return last
}

// Runs returns how many blocks, one run after another, are meant to be of one size: those of each division, or all.
func (m *Map) Runs() []int {
	if m.Centres != nil {
		return []int{m.Cover}
	}
	runs := make([]int, len(m.Divisions))
	for d, division := range m.Divisions {
		runs[d] = len(division.Ranges)
	}
	return runs
}

// MarshalBinary returns the stored form: a line of JSON, then any centres.
func (m *Map) MarshalBinary() ([]byte, error) {
	data, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	data = append(data, '\n')
	if m.Centres == nil {
		return data, nil
	}
	return m.Centres.AppendBinary(data)
}

// UnmarshalBinary reads the stored form.
func (m *Map) UnmarshalBinary(data []byte) error {
	line, centres, _ := bytes.Cut(data, []byte{'\n'})
	if err := json.Unmarshal(line, m); err != nil {
		return err
	}
	if len(m.Steps) == 0 || (len(centres) == 0) == (len(m.Divisions) == 0) {
		return errors.New("malformed map")
	}
	if len(centres) == 0 {
		return nil
	}
	m.Centres = new(knn.Rows)
	return m.Centres.UnmarshalBinary(centres)
}

// Validate checks a map that has been read against the number of its blocks and the width of their rows.
func (m *Map) Validate(blocks, numbers, categories int) error {
	runs := m.Runs()
	total := 0
	for _, run := range runs {
		total += run
	}
	if m.Cover != runs[0] || total != blocks || slices.Min(runs) < 1 {
		return errors.New("the map does not fit its blocks")
	}
	for _, step := range m.Steps {
		if step.K < 1 || step.Blocks < 0 || step.Blocks > blocks || step.Blocks == 0 && m.Centres != nil {
			return errors.New("a step of the map is out of range")
		}
	}
	if m.Centres != nil {
		n, c := m.Centres.Width()
		if n != numbers || c != categories || m.Centres.Len() != blocks {
			return errors.New("the centres do not fit the blocks")
		}
	}
	for _, d := range m.Divisions {
		misfit := slices.ContainsFunc(d.Hashes, func(h Hash) bool { return len(h.Direction) != numbers })
		if misfit || d.Bits < 1 || len(d.Hashes) < 1 || len(d.Hashes) > MaxCodeBits/d.Bits {
			return errors.New("the hashes do not fit the rows, or their code")
		}
	}
	return nil
}

// A Router picks blocks for queries. It is safe for concurrent use.
type Router interface {
	// Route returns the n most promising blocks for each query, best first, with the distances of their centres.
	// LSH has no centres, and gives NaN for those. Its n may be 0: see [Step].
	Route(queries *knn.Rows, n int) ([][]knn.Neighbor, error)
	// enough returns how many blocks are as costly to read as all the rows.
	enough() int
}

// NewRouter returns a map's router.
func NewRouter(m *Map, space knn.Space) (Router, error) {
	if m.Centres == nil {
		return lshRouter{divisions: m.Divisions, space: space}, nil
	}
	index, err := knn.NewIndex(m.Centres, space)
	return centreRouter{centres: index}, err
}
