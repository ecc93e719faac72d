package ranking

import (
	"encoding/binary"
	"slices"
)

// InTheClear runs the circuits on 64 queries, with no sharing.
func InTheClear(s Shape, keys, labels [][]uint64) ([]uint64, error) {
	lists := make([][]uint64, s.Sites)
	for site := range lists {
		for row := range slices.Chunk(s.slice(keys[site], labels[site]), 8) {
			lists[site] = append(lists[site], binary.LittleEndian.Uint64(row))
		}
	}
	if !s.selects() {
		pooled := slices.Repeat([]uint64{Padding}, s.listBits())
		for _, list := range lists[:s.Sites-1] {
			pooled = s.merging().program(s.format()).Evaluate(slices.Concat(pooled, list))
		}
		lists = [][]uint64{pooled, lists[s.Sites-1]}
	}
	var rows []byte
	for _, word := range s.lastProgram().Evaluate(slices.Concat(lists...)) {
		rows = binary.LittleEndian.AppendUint64(rows, word)
	}
	return s.answers(rows)
}
