package kernel

import (
	"math"
	"slices"
)

// Lanes divides the length of every list given to [Set.Below], [Set.Cut] and [Set.Ranks], whose values must be less
// than [math.MaxInt32].
const Lanes = 16

// Below returns the positions of the scores at or below limit. It overwrites room, which is as long as scores.
func (s Set) Below(scores []int32, limit int32, room []int32) []int32 {
	room = room[:len(scores)]
	if s != Go {
		return room[:sets[s].below(&scores[0], len(scores), limit+1, &room[0])]
	}
	found := room[:0]
	for i, score := range scores {
		if score <= limit {
			found = append(found, int32(i))
		}
	}
	return found
}

// Cut returns a limit that at least k of the scores meet, and seldom many more. There must be k scores.
func (s Set) Cut(scores []int32, k int) int32 {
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
func (s Set) cutFew(scores []int32, k int) int32 {
	var room [2 * fewScores]int32
	least := room[:min(len(scores), (2*k+Lanes-1)&^(Lanes-1))]
	if s != Go {
		return sets[s].cut(&scores[0], len(scores), len(least), int32(k))
	}
	copy(least, scores)
	for chunk := range slices.Chunk(scores[len(least):], len(least)) {
		for i, score := range chunk {
			least[i] = min(least[i], score)
		}
	}
	slices.Sort(least)
	return least[k-1]
}

func (s Set) count(scores []int32, limit int32) (n int) {
	if s != Go {
		return sets[s].count(&scores[0], len(scores), limit+1)
	}
	for _, score := range scores {
		if score <= limit {
			n++
		}
	}
	return n
}

// RankLimit returns the most keys for which [Set.Ranks], in quadratic time, is a good way to sort.
func (s Set) RankLimit() int { return [...]int{Go: 0, AVX2: 112, AVX512: 320}[s] }

// Ranks sets out[i] to the number of keys that are less than keys[i].
func (s Set) Ranks(keys, out []int32) {
	out = out[:len(keys)]
	if s != Go {
		sets[s].ranks(&keys[0], len(keys), &out[0])
		return
	}
	clear(out)
	for i, key := range keys {
		for _, other := range keys {
			if other < key {
				out[i]++
			}
		}
	}
}
