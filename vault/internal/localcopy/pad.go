package localcopy

// An Item is what is fetched whole or not at all: a block, a page, or all the parts of a file.
type Item struct {
	Parts  []Object
	Wanted bool
	// Upload tells apart items that the store can tell apart by when they came.
	Upload int
}

// A class holds items between which the store sees no difference but their random names.
type class struct{ upload, parts, bytes int }

func (item Item) class() class {
	c := class{upload: item.Upload, parts: len(item.Parts)}
	for _, part := range item.Parts {
		c.bytes += part.Size
	}
	return c
}

// Padding says how much a padded fetch takes.
//
// If any wanted item is missing, the fetch takes the same number of missing items from every class, or all that the
// class has left. That number is a power of two, and at least twice the number wanted, whichever those are and however
// many of them are held. So a store that does not know what is under each name sees that number, and a uniformly random
// choice of the names that it has not yet been asked for.
type Padding struct {
	// LeastBytes is the least that a fetch takes.
	LeastBytes int
	// SmallBytes is the most that is taken whole, whether or not any of it is wanted. To leave a few items for later
	// would show when one of those few was wanted.
	SmallBytes int
}

// choose returns the objects of a padded fetch. It calls missing for those parts of each item that the copy lacks.
func (p Padding) choose(items []Item, missing func([]Object) []Object) (chosen []Object) {
	var (
		needed, others []Item
		wanted         int
		left           = classSizes{}
	)
	for _, item := range items {
		if item.Wanted {
			wanted++
		}
		item.Parts = missing(item.Parts)
		if len(item.Parts) == 0 {
			continue
		}
		left[item.class()]++
		if item.Wanted {
			needed = append(needed, item)
		} else {
			others = append(others, item)
		}
	}

	allBytes := left.bytes(len(items))
	quota := 0
	if len(needed) > 0 {
		quota = 2
		for quota < 2*wanted || left.bytes(quota) < min(p.LeastBytes, allBytes) {
			quota *= 2
		}
	}
	if allBytes-left.bytes(quota) <= p.SmallBytes {
		quota = len(items)
	}

	shuffle(others)
	taken := classSizes{}
	for _, item := range append(needed, others...) {
		if taken[item.class()] < quota {
			taken[item.class()]++
			chosen = append(chosen, item.Parts...)
		}
	}
	return chosen
}

// classSizes count the items of each class.
type classSizes map[class]int

// bytes returns the size of at most so many items of each class.
func (sizes classSizes) bytes(quota int) (bytes int) {
	for c, items := range sizes {
		bytes += min(items, quota) * c.bytes
	}
	return bytes
}
