package kmeans

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn"
)

const choicesPerRow = 8

// Pack puts every row into the group of a centre near it, with at most size rows to a group, and then fills the
// places left over with second copies of rows that lie near. The groups must have room for all the rows.
func Pack(ctx context.Context, rows, centres *knn.Rows, space knn.Space, size int) ([][]int32, error) {
	near, err := choose(ctx, rows, centres, space, choicesPerRow)
	if err != nil {
		return nil, err
	}
	groups, err := place(ctx, rows, centres, space, near, size)
	if err != nil {
		return nil, err
	}
	fill(groups, near, size)
	return groups, nil
}

// A ranked is a row that waits for a place. The lowest rank goes first.
type ranked struct {
	row  int32
	rank float32
}

func sortRanked(rows []ranked) {
	slices.SortFunc(rows, func(a, b ranked) int { return cmp.Or(cmp.Compare(a.rank, b.rank), int(a.row-b.row)) })
}

// place gives each row the nearest group with room, serving first the rows that would lose most by a second choice.
func place(ctx context.Context, rows, centres *knn.Rows, space knn.Space, near choices, size int) ([][]int32, error) {
	if centres.Len()*size < rows.Len() {
		panic("kmeans: too little room for the rows")
	}
	queue := make([]ranked, rows.Len())
	for row := range int32(rows.Len()) {
		c := near.of(row)
		queue[row] = ranked{row: row, rank: c[0].distance - c[min(1, len(c)-1)].distance}
	}
	sortRanked(queue)

	groups := make([][]int32, centres.Len())
	assign := func(row int32, options []choice) bool {
		for _, c := range options {
			if len(groups[c.centre]) < size {
				groups[c.centre] = append(groups[c.centre], row)
				return true
			}
		}
		return false
	}
	var waiting []int32
	for _, next := range queue {
		if !assign(next.row, near.of(next.row)) {
			waiting = append(waiting, next.row)
		}
	}

	// The rest choose again among the groups that still have room. They go a few at a time, because many equal rows
	// would all make the same choices.
	for len(waiting) > 0 {
		var open []int32
		for g := range groups {
			if len(groups[g]) < size {
				open = append(open, int32(g))
			}
		}
		turn := waiting[:min(len(waiting), near.each*size)]
		again, err := choose(ctx, rows.Pick(turn), centres.Pick(open), space, near.each)
		if err != nil {
			return nil, err
		}
		for i, c := range again.all {
			again.all[i].centre = open[c.centre]
		}
		waiting = waiting[len(turn):]
		for i, row := range turn {
			if !assign(row, again.of(int32(i))) {
				waiting = append(waiting, row)
			}
		}
	}
	return groups, nil
}

// fill gives each group's spare places to copies of rows that are near it but were placed elsewhere.
//
// A row near the group's centre is a likely neighbour of the group's queries, and a row far from its own group's centre
// is the likeliest to be missed. So rows are ranked by the first distance less half of the second. The half is the
// weight that measured best.
func fill(groups [][]int32, near choices, size int) {
	ownGroup := make([]int32, len(near.all)/near.each)
	for g, group := range groups {
		for _, row := range group {
			ownGroup[row] = int32(g)
		}
	}
	extras := make([][]ranked, len(groups))
	for row, g := range ownGroup {
		options := near.of(int32(row))
		fromOwn := float32(math.Inf(1))
		if i := slices.IndexFunc(options, func(c choice) bool { return c.centre == g }); i >= 0 {
			fromOwn = options[i].distance
		}
		for _, c := range options {
			if c.centre != g && len(groups[c.centre]) < size {
				extras[c.centre] = append(extras[c.centre], ranked{row: int32(row), rank: c.distance - fromOwn/2})
			}
		}
	}
	for g, candidates := range extras {
		sortRanked(candidates)
		for _, extra := range candidates[:min(len(candidates), size-len(groups[g]))] {
			groups[g] = append(groups[g], extra.row)
		}
	}
}
