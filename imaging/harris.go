package imaging

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hushknn/hushknn/imaging/internal/raster"
	"github.com/hushknn/hushknn/imaging/internal/surf"
	"github.com/hushknn/hushknn/internal/kmeans"
	"github.com/hushknn/hushknn/knn"
)

const (
	cornerSide = 384
	words      = 128
	// patchesPerImage is the most that one image gives to the codebook's sample.
	patchesPerImage = 64
)

// harrisSURF is a bag of words: how often each of a codebook's descriptors is
// the nearest to that of a corner. Its numbers are bytes, and its model is the codebook,
// which k-means finds. Package surf cites the paper that it follows.
type harrisSURF struct{}

func (harrisSURF) side() int      { return cornerSide }
func (harrisSURF) width() int     { return words }
func (harrisSURF) modelSize() int { return words * surf.Len }

// patches describes a picture's corners at two scales, and says how many
// pixels were searched at the finer.
func patches(p raster.Picture) (descriptors []uint8, area int) {
	fine := p.Luma(p.Fit(cornerSide, 2))
	for _, plane := range []raster.Plane{fine, fine.Halve()} {
		descriptors = surf.Append(descriptors, plane, surf.Corners(plane))
	}
	return descriptors, fine.Width * fine.Height
}

func (harrisSURF) fit(ctx context.Context, sample []string) ([]byte, error) {
	chosen := make([][]uint8, len(sample))
	err := decoder{side: cornerSide}.eachPicture(ctx, sample, func(i int, p raster.Picture) error {
		descriptors, _ := patches(p)
		chosen[i] = slices.Concat(spread(slices.Collect(slices.Chunk(descriptors, surf.Len)), patchesPerImage)...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	rows := knn.RowsOf(surf.Len, slices.Concat(chosen...))
	if rows.Len() < 4*words {
		return nil, fmt.Errorf("the images have only %d corners, too few for a codebook of %d words; try the photo features", rows.Len(), words)
	}
	centres, err := kmeans.Fit(ctx, rows, knn.Space{}, words, 0)
	if err != nil {
		return nil, err
	}
	return sharedWords(centres, chosen)
}

// sharedWords makes a codebook from the centres of clusters and each image's
// descriptors. A word is the mean of its cluster, in which every image weighs
// the same. A cluster from fewer than three images would show their patches, so
// it is replaced by a copy of an earlier word. A tie goes to the earlier word, so
// the copy is never counted.
func sharedWords(centres *knn.Rows, images [][]uint8) ([]byte, error) {
	index, err := knn.NewIndex(centres, knn.Space{})
	if err != nil {
		return nil, err
	}
	clusters := make([]descriptorSum, centres.Len()) // of each image's mean
	for _, descriptors := range images {
		nearest, err := index.Search(knn.RowsOf(surf.Len, descriptors), 1)
		if err != nil {
			return nil, err
		}
		own := make([]descriptorSum, len(clusters))
		for i, word := range nearest {
			var descriptor [surf.Len]float64
			widen(descriptor[:], descriptors[i*surf.Len:][:surf.Len])
			own[word.Row].add(descriptor)
		}
		for word := range own {
			if own[word].count > 0 {
				clusters[word].add(own[word].mean())
			}
		}
	}
	clusters = slices.DeleteFunc(clusters, func(c descriptorSum) bool { return c.count < fewestImages })
	if len(clusters) == 0 {
		return nil, errors.New("no three images have corners alike, so they give no codebook; try the photo features")
	}
	codebook := make([]byte, 0, words*surf.Len)
	for word := range words {
		for _, v := range clusters[word%len(clusters)].mean() {
			codebook = append(codebook, uint8(math.Round(v)))
		}
	}
	return codebook, nil
}

type descriptorSum struct {
	count int
	total [surf.Len]float64
}

func (s *descriptorSum) add(descriptor [surf.Len]float64) {
	s.count++
	for j, v := range descriptor {
		s.total[j] += v
	}
}

func (s *descriptorSum) mean() (mean [surf.Len]float64) {
	for j, v := range s.total {
		mean[j] = v / float64(s.count)
	}
	return mean
}

func (harrisSURF) load(codebook []byte) (describer, error) {
	index, err := knn.NewIndex(knn.RowsOf(surf.Len, codebook), knn.Space{})
	if err != nil {
		return nil, err
	}
	return func(p raster.Picture, vector []float64) error {
		descriptors, area := patches(p)
		nearest, err := index.Search(knn.RowsOf(surf.Len, descriptors), 1)
		if err != nil {
			return err
		}
		var counts [words]int
		for _, word := range nearest {
			counts[word.Row]++
		}
		// Counts are for 100,000 pixels. Dividing by their sum instead would
		// forget how busy the picture is, and retrieves worse.
		for word, n := range counts {
			vector[word] = min(math.Round(8*math.Sqrt(float64(n*100_000)/float64(area))), 255)
		}
		return nil
	}, nil
}
