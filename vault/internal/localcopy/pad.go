package localcopy

import (
	"context"
	"slices"
)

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

// FetchPadded fetches the wanted items, if any is not held, among others chosen at random. Pass every item of the kind.
//
// It takes the same number of new items from every class, or all that the class has left. That number depends on how
// many items are wanted, but not on which, nor on how many of them are held. So a store that does not know what is
// under each name sees that number, and a uniformly random choice of the names that it has not yet been asked for.
func (c *Copy) FetchPadded(ctx context.Context, items []Item) error {
	return c.Locked(ctx, func() error {
		if err := c.finish(ctx, items); err != nil {
			return err
		}
		chosen := c.choose(items)
		shuffle(chosen)
		// The choice is written down before the store sees any of it. Otherwise a store could fail one attempt after
		// another, and see which names they had in common.
		for _, o := range chosen {
			if err := c.Keep(o.Hash, nil); err != nil {
				return err
			}
		}
		return c.fetchAtOnce(ctx, chosen)
	})
}

// finish fetches what earlier fetches chose and did not get.
func (c *Copy) finish(ctx context.Context, items []Item) error {
	var unfinished []Object
	for _, item := range items {
		if slices.ContainsFunc(item.Parts, func(o Object) bool { return c.size(o.Hash) >= 0 }) {
			unfinished = append(unfinished, c.missing(item.Parts)...)
		}
	}
	shuffle(unfinished)
	return c.fetchAtOnce(ctx, unfinished)
}

// choose returns the objects of a padded fetch.
func (c *Copy) choose(items []Item) []Object {
	var needed, padding []Item
	for _, item := range items {
		switch {
		case len(c.missing(item.Parts)) == 0:
		case item.Wanted:
			needed = append(needed, item)
		default:
			padding = append(padding, item)
		}
	}
	if len(needed) == 0 {
		return nil
	}
	shuffle(padding)
	quota := c.quota(items)
	taken := map[class]int{}
	var chosen []Object
	for _, item := range slices.Concat(needed, padding) {
		if taken[item.class()] < quota {
			taken[item.class()]++
			chosen = append(chosen, item.Parts...)
		}
	}
	return chosen
}

// quota returns how many items a fetch takes from each class. It is the least power of two that would be enough if the
// wanted items were all of one class, and with which full classes give twice what is wanted, and LeastBytes.
func (c *Copy) quota(items []Item) int {
	classes := map[class]bool{}
	var wanted, bytes int
	for _, item := range items {
		if item.Wanted {
			wanted++
		}
		if key := item.class(); !classes[key] {
			classes[key] = true
			bytes += key.bytes
		}
	}
	quota := 2
	for quota < wanted || quota*len(classes) < 2*wanted || quota*bytes < c.LeastBytes {
		quota *= 2
	}
	return quota
}
