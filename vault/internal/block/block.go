// Package block holds a vault's rows: in memory, in their stored form, and in sequences larger than memory.
package block

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn"
)

// A Block is some rows and what a search returns about each. The zero Block is empty.
type Block struct {
	Rows    *knn.Rows
	Serials []uint32  // each row's place in the order of arrival
	Labels  []float64 // nil if the vault has none; NaN for a row that has none
	IDs     []string  // nil if rows are known by their serials
}

// Len returns the number of rows.
func (b *Block) Len() int { return len(b.Serials) }

// Pick returns a copy of the rows at the given positions.
func (b *Block) Pick(positions []int32) *Block {
	return &Block{
		Rows:    b.Rows.Pick(positions),
		Serials: pick(b.Serials, positions),
		Labels:  pick(b.Labels, positions),
		IDs:     pick(b.IDs, positions),
	}
}

func pick[T any](values []T, positions []int32) []T {
	if values == nil {
		return nil
	}
	picked := make([]T, len(positions))
	for i, at := range positions {
		picked[i] = values[at]
	}
	return picked
}

// PickInOrder is like Pick, but returns the rows in the order of their serials, and each serial once.
// It reorders positions.
func (b *Block) PickInOrder(positions []int32) *Block {
	keys := make([]uint64, len(positions))
	for i, at := range positions {
		keys[i] = uint64(b.Serials[at])<<32 | uint64(at)
	}
	slices.Sort(keys)
	for i, key := range keys {
		positions[i] = int32(key)
	}
	return b.Pick(slices.CompactFunc(positions, func(i, j int32) bool { return b.Serials[i] == b.Serials[j] }))
}

// InOrder applies PickInOrder to every row.
func (b *Block) InOrder() *Block { return b.PickInOrder(Span(0, b.Len())) }

// Span returns the positions from lo to hi-1.
func Span(lo, hi int) []int32 {
	positions := make([]int32, hi-lo)
	for i := range positions {
		positions[i] = int32(lo + i)
	}
	return positions
}

// shortSpan serves every block of a usual size.
var shortSpan = Span(0, 1<<12)

// Everywhere returns the positions of so many rows. The caller must not change them.
func Everywhere(rows int) []int32 {
	if rows <= len(shortSpan) {
		return shortSpan[:rows:rows]
	}
	return Span(0, rows)
}

// WithoutIDsOver returns the same rows, with each id that is longer than a limit left empty.
func (b *Block) WithoutIDsOver(limit int) *Block {
	shorter := *b
	shorter.IDs = slices.Clone(b.IDs)
	for i, id := range shorter.IDs {
		if len(id) > limit {
			shorter.IDs[i] = ""
		}
	}
	return &shorter
}

// Grow makes room for that many more rows like those that b holds.
func (b *Block) Grow(rows int) {
	b.Rows.Grow(rows)
	b.Serials = slices.Grow(b.Serials, rows)
}

// Extend copies in more rows.
func (b *Block) Extend(more *Block) {
	if b.Rows == nil {
		b.Rows = knn.NewRows(more.Rows.Width())
	}
	b.Rows.Extend(more.Rows)
	b.Serials = append(b.Serials, more.Serials...)
	b.Labels = append(b.Labels, more.Labels...)
	b.IDs = append(b.IDs, more.IDs...)
}

const (
	hasLabels = 1 << iota
	hasIDs
)

// headerSize makes, with knn's own header, a multiple of 8, so that the numbers are aligned in memory.
const headerSize = 2 + 8

var errMalformed = errors.New("malformed block")

// AppendBinary appends the stored form of a block.
func (b *Block) AppendBinary(data []byte) ([]byte, error) {
	var flags uint16
	if b.Labels != nil {
		flags |= hasLabels
	}
	if b.IDs != nil {
		flags |= hasIDs
	}
	start := len(data)
	data, err := b.Rows.AppendBinary(append(data, make([]byte, headerSize)...))
	if err != nil {
		return nil, err
	}
	binary.LittleEndian.PutUint16(data[start:], flags)
	binary.LittleEndian.PutUint64(data[start+2:], uint64(len(data)-start-headerSize))
	for _, serial := range b.Serials {
		data = binary.LittleEndian.AppendUint32(data, serial)
	}
	for _, label := range b.Labels {
		data = binary.LittleEndian.AppendUint64(data, math.Float64bits(label))
	}
	for _, id := range b.IDs {
		data = binary.LittleEndian.AppendUint32(data, uint32(len(id)))
	}
	for _, id := range b.IDs {
		data = append(data, id...)
	}
	return data, nil
}

// Parse reads a block's stored form. The block's Rows may share memory with data.
func Parse(data []byte) (*Block, error) {
	if len(data) < headerSize {
		return nil, errMalformed
	}
	flags := binary.LittleEndian.Uint16(data)
	length := binary.LittleEndian.Uint64(data[2:])
	data = data[headerSize:]
	if flags > hasLabels|hasIDs || length > uint64(len(data)) {
		return nil, errMalformed
	}
	rows, err := knn.ViewRows(data[:length])
	if err != nil {
		return nil, err
	}
	b := &Block{Rows: rows}
	data = data[length:]
	n := rows.Len()
	perRow := 4
	if flags&hasLabels != 0 {
		perRow += 8
	}
	if flags&hasIDs != 0 {
		perRow += 4
	}
	if len(data) < n*perRow {
		return nil, errMalformed
	}
	text := string(data[n*perRow:])

	b.Serials = make([]uint32, n)
	for i := range b.Serials {
		b.Serials[i] = binary.LittleEndian.Uint32(data)
		data = data[4:]
	}
	if flags&hasLabels != 0 {
		b.Labels = make([]float64, n)
		for i := range b.Labels {
			b.Labels[i] = math.Float64frombits(binary.LittleEndian.Uint64(data))
			data = data[8:]
		}
	}
	if flags&hasIDs != 0 {
		b.IDs = make([]string, n)
		for i := range b.IDs {
			size := int(binary.LittleEndian.Uint32(data[4*i:]))
			if size > len(text) {
				return nil, errMalformed
			}
			b.IDs[i] = text[:size]
			text = text[size:]
		}
	}
	if text != "" {
		return nil, errMalformed
	}
	return b, nil
}
