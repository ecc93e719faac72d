package knn

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"golang.org/x/sys/cpu"
)

const (
	formatVersion = 1
	maxWidth      = 1 << 24

	// HeaderSize is the length of the binary form of no rows.
	HeaderSize = 14
)

var errMalformed = errors.New("malformed rows")

// AppendBinary appends the rows in a stable, little-endian form: a byte for the version, a byte for the size of a
// number (1, 4 or 8: the least that loses nothing), 32-bit counts of the numbers in a row, the categories in a row
// and the rows, then all the numbers, then all the categories at 8 bytes each.
func (r *Rows) AppendBinary(b []byte) ([]byte, error) {
	if r.count > math.MaxUint32 || r.numbers+r.categories > maxWidth {
		return nil, fmt.Errorf("%d rows of %d columns are too many to encode", r.count, r.numbers+r.categories)
	}
	v := narrowed(r.values)
	numbers, codes := v.bytes(), bytesOf(r.codes)
	b = slices.Grow(b, HeaderSize+len(numbers)+len(codes))
	b = append(b, formatVersion, byte(v.size()))
	for _, n := range []int{r.numbers, r.categories, r.count} {
		b = binary.LittleEndian.AppendUint32(b, uint32(n))
	}
	b = append(b, numbers...)
	swapIfBigEndian(b[len(b)-len(numbers):], v.size())
	b = append(b, codes...)
	swapIfBigEndian(b[len(b)-len(codes):], 8)
	return b, nil
}

// UnmarshalBinary replaces r with a copy of the rows in b, which must be exactly what [Rows.AppendBinary] wrote.
// It allocates no more than len(b), and works on the zero Rows.
func (r *Rows) UnmarshalBinary(b []byte) error {
	if len(b) < HeaderSize {
		return errMalformed
	}
	if b[0] != formatVersion {
		return fmt.Errorf("rows are in format %d, and this version reads only format %d", b[0], formatVersion)
	}
	field := func(at int) uint64 { return uint64(binary.LittleEndian.Uint32(b[at:])) }
	size, numbers, categories, count, body := uint64(b[1]), field(2), field(6), field(10), b[HeaderSize:]
	width := numbers + categories
	if size != 1 && size != 4 && size != 8 || width > maxWidth || width == 0 && count > 0 ||
		count*(numbers*size+categories*8) != uint64(len(body)) {
		return errMalformed
	}
	*r = Rows{
		count:      int(count),
		numbers:    int(numbers),
		categories: int(categories),
		values:     newValues(int(size), int(count*numbers), int(count*numbers)),
		codes:      make([]uint64, count*categories),
	}
	split := copy(r.values.bytes(), body)
	copy(bytesOf(r.codes), body[split:])
	swapIfBigEndian(r.values.bytes(), int(size))
	swapIfBigEndian(bytesOf(r.codes), 8)
	return nil
}

func swapIfBigEndian(b []byte, size int) {
	if cpu.IsBigEndian {
		for word := range slices.Chunk(b, size) {
			slices.Reverse(word)
		}
	}
}
