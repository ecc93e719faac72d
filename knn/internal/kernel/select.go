package kernel

import "slices"

// Lanes divides the length of every list of scores given to [Set.Below] and [Set.Cut].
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
// It overwrites room, which is as long as scores.
func (s Set) Cut(scores []int32, k int, room []int32) int32 {
	// Deal the scores into groups. The least of each is a different score, and few of the k least share a group.
	least := room[:min(len(scores), (2*k+Lanes-1)&^(Lanes-1))]
	if s != Go && len(least) <= 1024 { // the assembly takes quadratic time
		return sets[s].cut(&scores[0], len(scores), &least[0], len(least), int32(k))
	}
	copy(least, scores)
	for hand := range slices.Chunk(scores[len(least):], len(least)) {
		for i, score := range hand {
			least[i] = min(least[i], score)
		}
	}
	slices.Sort(least)
	return least[k-1]
}
