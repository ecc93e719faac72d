package search

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hushknn/hushknn/internal/mpc/kernel"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// A Slab is one ranker's share of some rows: two components of each label, and then one word for each cell.
//
// For a cell x and a random r, rankers 0, 1 and 2 have r, x+r and x-r. All that ranker 0 has is random, so it is sent a seed.
type Slab []byte

const labelBytes = 8

// SlabSize returns the length of a slab of so many rows.
func (s *Shape) SlabSize(rows int) int { return rows * (2*labelBytes + 4*s.rowWords()) }

// rowWords counts a row's cells and its constant.
func (s *Shape) rowWords() int { return s.Width + 1 }

func (s *Shape) rowsIn(slab Slab) int { return len(slab) / s.SlabSize(1) }

func (s *Shape) cut(slab Slab) (own, next []uint64, cells []uint32) {
	size := labelBytes * s.rowsIn(slab)
	return kernel.Longs(slab[:size]), kernel.Longs(slab[size : 2*size]), kernel.Words(slab[2*size:])
}

// Rows are in the clear. Each has its cells and then its constant.
type Rows struct {
	Words  []uint32
	Labels []uint64
}

// DealSlab returns a ranker's message about some rows, for which it may use room. The seed must be random, and must never
// be used for other rows.
func (s *Shape) DealSlab(room []byte, rows Rows, seed [sharing.SeedSize]byte, ranker int) []byte {
	if ranker == 0 {
		return seed[:]
	}
	slab := Slab(room[:s.SlabSize(len(rows.Labels))])
	sharing.Fill(slab, sharing.Keystream(seed))
	own, next, cells := s.cut(slab)
	for i, label := range rows.Labels {
		components := [sharing.Parties]uint64{own[i], next[i], label ^ own[i] ^ next[i]}
		own[i] = components[ranker]
		next[i] = components[(ranker+1)%sharing.Parties]
	}
	if ranker == 1 {
		kernel.Best.Add(cells, rows.Words, cells)
	} else {
		kernel.Best.Sub(cells, rows.Words, cells)
	}
	return slab
}

// ReadSlab fills a slab from the ranker's message.
func ReadSlab(slab Slab, message []byte, ranker int) error {
	switch {
	case ranker == 0 && len(message) == sharing.SeedSize:
		sharing.Fill(slab, sharing.Keystream([sharing.SeedSize]byte(message)))
	case ranker != 0 && len(message) == len(slab):
		copy(slab, message)
	default:
		return fmt.Errorf("a slab's message has %d bytes", len(message))
	}
	return nil
}

// DealQueries returns each ranker's message about some queries, and overwrites their cells. Those are in columns: every
// query's first, then every query's second, and so on.
func DealQueries(random io.Reader, cells []uint32) [sharing.Parties][]byte {
	return sharing.DealWords(random, cells)
}

// Queries are one ranker's share of some queries.
type Queries struct {
	count     int
	own, next []uint32 // in columns
	hashes    [2][]byte
}

// Count returns how many they are.
func (q *Queries) Count() int { return q.count }

// ReadQueries reads a ranker's message about so many queries. It does not keep the message.
func (s *Shape) ReadQueries(message []byte, count, ranker int) (*Queries, error) {
	own, next, err := sharing.Components(ranker, message, 4*count*s.Width)
	if err != nil {
		return nil, fmt.Errorf("the queries: %w", err)
	}
	q := &Queries{count: count, own: make([]uint32, count*s.Width), next: make([]uint32, count*s.Width)}
	own.Next(kernel.Bytes(q.own))
	next.Next(kernel.Bytes(q.next))
	for i, component := range []*sharing.Component{own, next} {
		hash := sha256.Sum256(component.Sent)
		q.hashes[i] = hash[:]
	}
	return q, nil
}

// ErrMismatch means that the rankers were given shares of different queries or rows.
var ErrMismatch = errors.New("the rankers' shares do not belong together")

// An asker that gave the two holders of a component different ones could mix the rows' masks into their keys. So each
// ranker sends the one before it a hash of the component that they have in common, and of whatever names the rows.

func (q *Queries) sendProof(ring sharing.Ring, ranker int, rowsName []byte) error {
	return ring.Send((ranker+2)%sharing.Parties, slices.Concat(q.hashes[0], rowsName))
}

func (q *Queries) checkProof(ring sharing.Ring, ranker int, rowsName []byte) error {
	want := slices.Concat(q.hashes[1], rowsName)
	got, err := ring.Receive((ranker+1)%sharing.Parties, len(want))
	if err == nil && subtle.ConstantTimeCompare(got, want) != 1 {
		return ErrMismatch
	}
	return err
}

// JoinQueries returns a ranker's shares of several askers' queries as one.
func (s *Shape) JoinQueries(parts []*Queries) *Queries {
	all := new(Queries)
	for column := range s.Width {
		for _, q := range parts {
			all.own = append(all.own, q.own[column*q.count:][:q.count]...)
			all.next = append(all.next, q.next[column*q.count:][:q.count]...)
		}
	}
	for _, q := range parts {
		all.count += q.count
		for i, hash := range q.hashes {
			all.hashes[i] = append(binary.BigEndian.AppendUint32(all.hashes[i], uint32(q.count)), hash...)
		}
	}
	return all
}

// SplitOutput cuts a ranker's output for joined queries into one for each of their parts.
func (s *Shape) SplitOutput(output []byte, parts []*Queries) [][]byte {
	wires := s.Answer.OutputWires()
	var outputs [][]byte
	var first int
	for _, q := range parts {
		size := sharing.RowSize(q.count)
		own := make([]byte, wires*size)
		for wire := range wires {
			sharing.CopyLanes(own[wire*size:], 0, output[wire*len(output)/wires:], first, q.count)
		}
		outputs = append(outputs, own)
		first += q.count
	}
	return outputs
}
