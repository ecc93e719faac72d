package vault

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
)

// A serialSet has a bit for each serial. Its stored form lists the members as 32-bit numbers.
type serialSet []uint64

func (s serialSet) has(serial int) bool {
	return serial/64 < len(s) && s[serial/64]>>(serial%64)&1 != 0
}

// add reports whether the serial is new.
func (s *serialSet) add(serial int) bool {
	added := !s.has(serial)
	*s = append(*s, make([]uint64, max(0, serial/64+1-len(*s)))...)
	(*s)[serial/64] |= 1 << (serial % 64)
	return added
}

func (s serialSet) all(yield func(serial int) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(64*i + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

// countIn returns how many members there are from one serial up to another, which is left out.
func (s serialSet) countIn(from, to int) (count int) {
	for i := from / 64; i < min(len(s), (to+63)/64); i++ {
		word := s[i]
		if i == from/64 {
			word &= math.MaxUint64 << (from % 64)
		}
		if i == to/64 {
			word &^= math.MaxUint64 << (to % 64)
		}
		count += bits.OnesCount64(word)
	}
	return count
}

// below returns the stored form of the members under a limit.
func (s serialSet) below(limit int) (data []byte) {
	for serial := range s.all {
		if serial < limit {
			data = binary.LittleEndian.AppendUint32(data, uint32(serial))
		}
	}
	return data
}

// parseSerials reads the stored form of a set whose members are under a limit.
func parseSerials(data []byte, limit int) (s serialSet, err error) {
	if len(data)%4 != 0 {
		return nil, errors.New("malformed list of serials")
	}
	for member := range slices.Chunk(data, 4) {
		serial := binary.LittleEndian.Uint32(member)
		if serial >= uint32(limit) {
			return nil, errors.New("a serial is beyond the last row")
		}
		s.add(int(serial))
	}
	return s, nil
}
