package vault

import (
	"cmp"
	"slices"
)

// Info describes a version of a vault.
type Info struct {
	Options
	Format  int `json:"format"`
	Version int `json:"version"`
	// Hash covers this version and all before it. Two clients that show the same one have been shown the same vault.
	Hash string `json:"hash"`

	Rows     int `json:"rows"`
	Deleted  int `json:"deleted"` // rows that are still in the store until it is compacted
	Segments int `json:"segments"`
	Blocks   int `json:"blocks"`

	Bytes     int64 `json:"bytes"`      // of all the objects but the original files
	FileBytes int64 `json:"file_bytes"` // of those

	// A query for 10 neighbours reads so many blocks and bytes at first, and then more until it expects [Options.Recall].
	// MeasuredRecall is that of the first blocks when they were made, on HeldOut rows that played no part in placing them.
	// HeldOut is 0 if every query reads every row.
	QueryBlocks    int     `json:"query_blocks"`
	QueryBytes     int64   `json:"query_bytes"`
	HeldOut        int     `json:"held_out"`
	MeasuredRecall float64 `json:"measured_recall"`
}

// Info describes the current version. It fetches nothing.
func (v *Vault) Info() Info {
	const k = 10
	s := v.current.Load()
	info := Info{
		Options:        s.settings.Options,
		Format:         s.format,
		Version:        s.Version,
		Hash:           s.hash,
		Rows:           liveRows(s.segments),
		Segments:       len(s.segments),
		Bytes:          int64(s.Settings.size + s.Deleted.size + s.Retired.size + s.History.size),
		MeasuredRecall: 1,
	}
	for _, seg := range s.segments {
		info.Deleted += seg.Rows - seg.live
		info.Blocks += len(seg.Blocks)
		info.Bytes += int64(seg.Index.size + seg.Map.size)
		for _, b := range seg.Blocks {
			info.Bytes += int64(b.size)
		}
		for _, p := range seg.Pages {
			info.Bytes += int64(p.Ref.size)
		}
		info.FileBytes += seg.FileBytes

		blocks, all := selection{snapshot: s}.firstBlocks(seg, k)
		for _, size := range seg.sizesRead(blocks, all) {
			info.QueryBlocks++
			info.QueryBytes += int64(size)
		}
		if !all {
			info.HeldOut += seg.plan.HeldOut
			info.MeasuredRecall -= (1 - seg.plan.Step(k).Recall) * float64(seg.live) / float64(max(1, info.Rows))
		}
	}
	return info
}

// sizesRead returns the sizes of the blocks that a query reads, given what firstBlocks says.
func (seg *segment) sizesRead(blocks int, all bool) (sizes []int) {
	if all {
		return slices.Repeat([]int{seg.Blocks[0].size}, blocks)
	}
	runs := seg.plan.Runs()
	blocks = cmp.Or(blocks, 2*len(runs))
	for turn := 0; len(sizes) < blocks && turn < slices.Max(runs); turn++ { // the runs take turns, while they last
		first := 0
		for _, n := range runs {
			if turn < n && len(sizes) < blocks {
				sizes = append(sizes, seg.Blocks[first].size)
			}
			first += n
		}
	}
	return sizes
}
