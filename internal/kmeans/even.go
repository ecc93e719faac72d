package kmeans

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

const (
	// nearCentres is how many of a row's nearest centres show how crowded its neighbourhood is.
	nearCentres = 3
	// A centre moves if its crowding is below this share of another's, and at once if it is below the second.
	worthMoving = 0.6
	urgent      = 0.3
)

// moveCentres gives up the clusters of the emptiest neighbourhoods, and splits those of the most crowded.
//
// It looks at neighbourhoods because a full cluster beside roomy ones does no harm: its extra rows can go next door. Rows
// with no room near them end up among strangers, where no query looks for them.
func moveCentres(clusters [][]int32, near choices, random *rand.Rand) {
	crowding := make([]float64, len(clusters))
	order := make([]int, len(clusters))
	for c, cluster := range clusters {
		order[c] = c
		crowding[c] = crowdingOf(cluster, clusters, near)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(crowding[a], crowding[b]) })

	// A move changes its neighbourhood, so each has only one in a round.
	changed := make([]bool, len(clusters))
	change := func(c int) {
		for _, row := range clusters[c] {
			changed[near.of(row)[min(1, near.each-1)].centre] = true
		}
	}
	for low, high := 0, len(order)-1; low < high; {
		empty := order[low]
		crowded := order[high]
		canWait := crowding[empty] > urgent*crowding[crowded]
		switch {
		case crowding[empty] > worthMoving*crowding[crowded]:
			return
		case changed[empty] && canWait:
			low++
		case changed[crowded] && canWait || len(clusters[crowded]) < 2:
			high--
		default:
			change(empty)
			change(crowded)
			split(clusters, crowded, empty, random)
			low++
			high--
		}
	}
}

// crowdingOf returns the mean size of the clusters nearest to a cluster's rows, in which its own counts for about half.
// A cluster of a few outliers is roomy whatever its neighbours are, since no other row wants its places.
func crowdingOf(cluster []int32, clusters [][]int32, near choices) float64 {
	const ownWeight = 0.3
	var sizes int
	for _, row := range cluster {
		for _, option := range near.of(row) {
			sizes += len(clusters[option.centre])
		}
	}
	own := float64(len(cluster))
	around := float64(sizes) / float64(max(1, len(cluster)*near.each))
	return min(2*own, ownWeight*own+(1-ownWeight)*around)
}

// refillEmpty splits the largest clusters to replace any that are empty.
func refillEmpty(clusters [][]int32, random *rand.Rand) {
	slices.SortStableFunc(clusters, func(a, b []int32) int { return cmp.Compare(len(a), len(b)) })
	for low, high := 0, len(clusters)-1; low < high && len(clusters[low]) == 0 && len(clusters[high]) > 1; low++ {
		split(clusters, high, low, random)
		high--
	}
}

// split replaces two clusters by random halves of the first. The halves' means differ a little, mostly along the cluster's
// longer axes, and the next round cuts it between them.
func split(clusters [][]int32, large, other int, random *rand.Rand) {
	rows := clusters[large]
	random.Shuffle(len(rows), func(a, b int) { rows[a], rows[b] = rows[b], rows[a] })
	clusters[other] = rows[:len(rows)/2]
	clusters[large] = rows[len(rows)/2:]
}
