package protocol

import (
	"reflect"
	"testing"
)

func TestThePapersTable1(t *testing.T) {
	got := newMappingTable(nil, []float64{2, 1, 4, 3}) // d2 < d1 < d4 < d3
	want := &MappingTable{
		Signs: [][]int{
			{+1, +1, -1, -1},
			{-1, +1, -1, -1},
			{+1, +1, +1, +1},
			{+1, +1, -1, +1},
		},
		Weights: []int{0, -2, +4, +2},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
