package knn

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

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
func (r *Rows) AppendBinary(b []byte) ([]byte, error) { return r.encode(b, narrowed(r.values)) }

// fewQueries is the most queries that are always sent at full width.
const fewQueries = 256

// AppendQueries is [Rows.AppendBinary] for rows that an observer must learn nothing of from the length. It writes up
// to 256 rows with 8 bytes a number, whatever they hold. The length of more than that shows only whether every number
// in all of them fits a byte, or a float32.
func (r *Rows) AppendQueries(b []byte) ([]byte, error) {
	if r.count > fewQueries {
		return r.AppendBinary(b)
	}
	return r.encode(b, converted(r.values, 8, r.values.length()))
}

func (r *Rows) encode(b []byte, v values) ([]byte, error) {
	if r.mixed() {
		return nil, errors.New("averages of categories have no binary form")
	}
	if r.count > math.MaxUint32 || r.numbers+r.categories > maxWidth {
		return nil, fmt.Errorf("%d rows of %d columns are too many to encode", r.count, r.numbers+r.categories)
	}
	numbers := v.bytes()
	codes := bytesOf(r.codes)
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
func (r *Rows) UnmarshalBinary(b []byte) error { return r.decode(b, false) }

// ViewRows is [Rows.UnmarshalBinary] without the copy, wherever the numbers or the categories are aligned in memory.
// They start at b[HeaderSize]. The caller must not change b while the rows are in use.
func ViewRows(b []byte) (*Rows, error) {
	r := new(Rows)
	if err := r.decode(b, true); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Rows) decode(b []byte, share bool) error {
	if len(b) < HeaderSize {
		return errMalformed
	}
	if b[0] != formatVersion {
		return fmt.Errorf("rows are in format %d, and this version reads only format %d", b[0], formatVersion)
	}
	field := func(at int) uint64 { return uint64(binary.LittleEndian.Uint32(b[at:])) }
	size := uint64(b[1])
	numbers := field(2)
	categories := field(6)
	count := field(10)
	body := b[HeaderSize:]
	width := numbers + categories
	if size != 1 && size != 4 && size != 8 || width > maxWidth || width == 0 && count > 0 ||
		count*(numbers*size+categories*8) != uint64(len(body)) {
		return errMalformed
	}
	values := body[:count*numbers*size]
	codes := body[count*numbers*size:]
	*r = Rows{count: int(count), numbers: int(numbers), categories: int(categories), codes: decode[uint64](codes, share)}
	switch size {
	case 1:
		r.values = new(array[uint8](decode[uint8](values, share)))
	case 4:
		r.values = new(array[float32](decode[float32](values, share)))
	default:
		r.values = new(array[float64](decode[float64](values, share)))
	}
	return nil
}

// decode reads little-endian values from b, in place if that is allowed and possible.
func decode[T Number | uint64](b []byte, share bool) []T {
	size := unsafe.Sizeof(T(0))
	start := unsafe.Pointer(unsafe.SliceData(b))
	if share && len(b) > 0 && uintptr(start)%size == 0 && !cpu.IsBigEndian {
		return unsafe.Slice((*T)(start), len(b)/int(size))
	}
	decoded := make([]T, len(b)/int(size))
	copy(bytesOf(decoded), b)
	swapIfBigEndian(bytesOf(decoded), int(size))
	return decoded
}

func swapIfBigEndian(b []byte, size int) {
	if cpu.IsBigEndian {
		for word := range slices.Chunk(b, size) {
			slices.Reverse(word)
		}
	}
}
