package protocol

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"math"
	"slices"

	"github.com/hushknn/hushknn/protocol/internal/site"
	"github.com/hushknn/hushknn/table"
)

// An erasure must not wait for an operator. When new rows are refused, as for a column that does not fit or a class that the
// file lacks, the slave goes on with the last load, less each average that has a row which the new ones lack. That needs no
// consent and no change to the stored groups, since it serves only averages that have been served before.
//
// Where rows name their people, it goes by how many rows each has. So a blanked cell, or an erased row beside a new one of the
// same person, does wait for a load that is not refused.

// An inventory remembers which rows are behind what a load serves. It is kept only in memory.
type inventory struct {
	served    *table.Batch
	averageOf []int32  // as in [site.Plan]
	people    []uint64 // of each row, or nil if the rows name nobody
	hashes    []uint64 // of each row
	// withdrawn holds what any refused load has shown to be erased. A later one may hide that, as when the person has a new row.
	withdrawn map[int32]bool
}

func newInventory(plan *site.Plan, rows *table.Batch) *inventory {
	return &inventory{
		served:    plan.Batch,
		averageOf: plan.AverageOf,
		people:    rows.People,
		hashes:    hashRows(rows),
		withdrawn: make(map[int32]bool),
	}
}

var rowSeed = maphash.MakeSeed()

// hashRows returns a hash of each row's cells and label, which holds only within this process.
func hashRows(rows *table.Batch) []uint64 {
	numberCount, categoryCount := rows.Rows.Width()
	numbers := make([]float64, numberCount)
	codes := make([]uint64, categoryCount)
	hashes := make([]uint64, rows.Rows.Len())
	var cells []byte
	for i := range hashes {
		rows.Rows.Row(i, numbers, codes)
		cells = binary.LittleEndian.AppendUint64(cells[:0], math.Float64bits(rows.Labels[i]))
		for _, number := range numbers {
			cells = binary.LittleEndian.AppendUint64(cells, math.Float64bits(number))
		}
		for _, code := range codes {
			cells = binary.LittleEndian.AppendUint64(cells, code)
		}
		hashes[i] = maphash.Bytes(rowSeed, cells)
	}
	return hashes
}

// withdraw notes all that rests on a row which some later rows lack, and returns what is left to serve. It goes by people, or
// else by the rows' cells, since each export may have its own pseudonyms. It returns nil if neither way recognises the rows.
func (v *inventory) withdraw(later *table.Batch) *table.Batch {
	var gone []int32
	var recognised bool
	if v.people != nil && later.People != nil {
		gone, recognised = rowsGone(v.people, later.People)
		gone = allRowsOf(gone, v.people) // since a count does not show which of a person's rows has gone
	}
	if !recognised {
		gone, recognised = rowsGone(v.hashes, hashRows(later))
	}
	if !recognised {
		return nil
	}

	for _, row := range gone {
		if v.averageOf == nil {
			v.withdrawn[row] = true
		} else {
			v.withdrawn[v.averageOf[row]] = true
		}
	}
	var kept []int32
	for i := range int32(v.served.Rows.Len()) {
		if !v.withdrawn[i] {
			kept = append(kept, i)
		}
	}
	return v.served.Pick(kept)
}

// allRowsOf returns every row of the people whose rows are listed.
func allRowsOf(rows []int32, people []uint64) (all []int32) {
	listed := make(map[uint64]bool, len(rows))
	for _, row := range rows {
		listed[people[row]] = true
	}
	for row, person := range people {
		if listed[person] {
			all = append(all, int32(row))
		}
	}
	return all
}

// rowsGone returns the earlier rows that the later ones lack; of rows with one key, the last. If over a quarter have given way
// to others, they may be the same rows in other units or under other names, and are not recognised.
func rowsGone(earlier, later []uint64) (gone []int32, recognised bool) {
	surplus := make(map[uint64]int, len(earlier))
	for _, key := range earlier {
		surplus[key]++
	}
	var added int
	for _, key := range later {
		if surplus[key] == 0 {
			added++
		} else {
			surplus[key]--
		}
	}
	for row, key := range slices.Backward(earlier) {
		if surplus[key] > 0 {
			surplus[key]--
			gone = append(gone, int32(row))
		}
	}
	removed := len(earlier) + added - len(later)
	return gone, 4*min(added, removed) <= len(earlier)
}

// errPartlyLoaded keeps tuning from holding out rows that have been erased.
var errPartlyLoaded = errors.New("the last reload was refused, and some rows have gone since the one before; reload before tuning")

// withdrawErased stops serving whatever rests on a row that a refused load lacks. The caller holds s.loading.
func (s *Slave) withdrawErased(c *contract, refused Data) error {
	last := s.current()
	if !s.serving || last.inventory == nil || last.hash != c.hash || s.checkRows(c, refused) != nil {
		return nil
	}
	remaining := last.inventory.withdraw(refused.Batch)
	if remaining == nil {
		s.log.Warn().Msg("the refused rows differ too much from the last to tell which have been erased, so those are still served")
		return nil
	}
	withdrawn := last.served.Rows.Len() - remaining.Rows.Len()
	if withdrawn == 0 {
		return nil
	}

	plan := *last.served
	plan.Batch = remaining
	plan.PreviousFile = c.hashText()
	h := *last
	h.served = &plan
	h.data = Data{}
	h.partial = true
	if err := s.makeHolder(&h); err != nil {
		return err
	}
	s.logLoad(&h)
	s.setHolding(&h)
	s.log.Warn().Int("withdrawn", withdrawn).Msg("the new rows were refused, but what rested on erased rows is no longer served")
	return nil
}
