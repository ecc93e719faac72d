package texture

import (
	"slices"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

const (
	blobScales   = 5   // differences taken; blobs are sought in all but the outer two
	blobContrast = 256 // the least difference, in 256ths of a grey level
)

// Blobs counts the bright spots of a plane: the peaks, over place and scale,
// of the difference of Gaussians whose variances are 1, 2, 4 and so on.
func Blobs(p raster.Plane) int {
	blurred := make([]int32, 0, p.Width*p.Height)
	for y := range p.Height {
		for _, v := range p.Row(y) {
			blurred = append(blurred, int32(v)<<8)
		}
	}
	raster.Blur(blurred, p.Width)
	var differences [blobScales][]int32
	for scale := range differences {
		differences[scale] = slices.Clone(blurred)
		for range 1 << scale {
			raster.Blur(blurred, p.Width)
		}
		for i, v := range blurred {
			differences[scale][i] -= v
		}
	}
	count := 0
	for scale := 1; scale < blobScales-1; scale++ {
		for y := 1; y < p.Height-1; y++ {
			for i := y*p.Width + 1; i < (y+1)*p.Width-1; i++ {
				if differences[scale][i] >= blobContrast && isPeak(differences[scale-1:scale+2], i, p.Width) {
					count++
				}
			}
		}
	}
	return count
}

// isPeak reports whether place i of the middle layer is above its 26 neighbours.
func isPeak(layers [][]int32, i, width int) bool {
	notBelow := 0
	for _, layer := range layers {
		for _, row := range [3]int{i - width, i, i + width} {
			for _, v := range layer[row-1 : row+2] {
				if v >= layers[1][i] {
					notBelow++
				}
			}
		}
	}
	return notBelow == 1
}
