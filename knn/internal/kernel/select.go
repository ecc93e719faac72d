package kernel

import (
	"math"
	"slices"
)

// Lanes divides the length of every list given to [Set.Below], [Set.Cut] and [Set.Ranks], whose values must be less
// than [math.MaxInt32].
const Lanes = 16

func below(scores []int32, limit int32, room []int32) []int32 {
	found := 0
	for first := nextRun(scores, 0, limit); first < len(scores); first = nextRun(scores, first+runScores, limit) {
		for i, score := range (*[runScores]int32)(scores[first:]) {
			room[found] = int32(first + i)
			found += meets(score, limit)
		}
	}
	return room[:found]
}

// runScores is how many scores are skipped at a time.
const runScores = 8

// nextRun returns where the first run from i on starts that has a score at or below limit, or else len(scores).
func nextRun(scores []int32, i int, limit int32) int {
	for ; i < len(scores); i += runScores {
		s := (*[runScores]int32)(scores[i:])
		if s[0] <= limit || s[1] <= limit || s[2] <= limit || s[3] <= limit ||
			s[4] <= limit || s[5] <= limit || s[6] <= limit || s[7] <= limit {
			break
		}
	}
	return i
}

// meets returns 1 if score is at or below limit and 0 if not, without a branch to mispredict.
func meets(score, limit int32) int { return int(uint64(int64(score)-int64(limit)-1) >> 63) }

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
