package kernel

import (
	"math"
	"slices"
)

// Lanes divides the length of every list given to [Set.Below], [Set.Cut] and [Set.Ranks], whose values must be less
// than [math.MaxInt32].
const Lanes = 16

func below(scores []int32, limit int32, room []int32) []int32 {
	found := room[:0]
	for i, score := range scores {
		if score <= limit {
			found = append(found, int32(i))
		}
	}
	return found
}

// Cut returns a limit that at least k of the scores meet, and seldom many more. There must be k scores.
func (s *Set) Cut(scores []int32, k int) int32 {
	if k <= fewScores {
		return s.cutFew(scores, k)
	}
	// Gallop up from the lowest scores until enough lie below, then bisect.
	low := int64(s.cutFew(scores, 1)) - 1
	step := int64(s.cutFew(scores, Lanes/2)) - low
	high := low
	met := 0
	for ; met < k; step *= 2 {
		low = high
		high = min(high+step, math.MaxInt32-1)
		met = s.count(scores, int32(high))
	}
	for met > k+k/8 && high-low > 1 {
		middle := (low + high) >> 1
		if n := s.count(scores, int32(middle)); n >= k {
			high = middle
			met = n
		} else {
			low = middle
		}
	}
	return int32(high)
}

const fewScores = 16

// cutFew splits the scores into about 2k groups, and returns the kth least of the groups' minima. At least k scores meet
// that limit, and seldom many more, since few of the k least scores share a group.
func (s *Set) cutFew(scores []int32, k int) int32 {
	return s.cut(scores, min(len(scores), (2*k+Lanes-1)&^(Lanes-1)), k)
}

// cut deals the scores into groups, and returns the kth least of the groups' minima.
func cut(scores []int32, groups, k int) int32 {
	var room [2 * fewScores]int32
	least := room[:groups]
	copy(least, scores)
	for chunk := range slices.Chunk(scores[len(least):], len(least)) {
		for i, score := range chunk {
			least[i] = min(least[i], score)
		}
	}
	slices.Sort(least)
	return least[k-1]
}

// count returns how many scores are at or below limit.
func count(scores []int32, limit int32) (n int) {
	for _, score := range scores {
		if score <= limit {
			n++
		}
	}
	return n
}

func ranks(keys, out []int32) {
	out = out[:len(keys)]
	clear(out)
	for i, key := range keys {
		for _, other := range keys {
			if other < key {
				out[i]++
			}
		}
	}
}
