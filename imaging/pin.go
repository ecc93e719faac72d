package imaging

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// A featureSet is one way to describe pictures.
type featureSet interface {
	// width is the length of a vector.
	width() int
	// side is the longer side, in pixels, beyond which detail goes unused.
	side() int
	// modelSize is the length of what fit returns. If it is 0, fit is not called.
	modelSize() int
	fit(ctx context.Context, sample []string) (model []byte, err error)
	load(model []byte) (describer, error)
}

// A describer writes a picture's vector. It is safe for concurrent use.
type describer func(p raster.Picture, vector []float64) error

// A Pin is all that parties must share to compute the same vectors.
//
// Vectors change only with its version. A program refuses a version later than its own, and computes an earlier one's
// vectors as they always were. New pins have version 2. Under version 1, grey DICOM has only the top level's rescale and
// window, taken as linear, with no tables, padding or functional groups; and a JPEG that has fill bytes before its restart
// markers is decoded at full size. A vault or a federation keeps its version, for added images and for queries too. To change
// it, export the vault's images and build a new one, or make a new federation file.
//
// A vault encrypts its pin, but every party to a federation sees it. With photo and plain xray it says nothing of any image.
// Otherwise Model sums up the sample:
//
//   - For harris-surf it is up to 128 means of patch descriptors, in whole numbers, which show what small shapes are common.
//     Each comes from three images or more, which weigh the same.
//   - For xray with options it is each feature's third least and third greatest value, rounded outwards to a coarse grid:
//     multiples of 16 for a byte. Values beyond that range are clipped to it.
//
// So [Fit] puts no figure there that fewer than three images determine. There are thousands of figures, though, and whoever
// has an image may still find statistical evidence that it was in a small sample. If that matters, fit on public images of
// the same kind. A pin is used as it stands: if its model holds exact extremes, or words from single images, only fitting a
// new one replaces them.
type Pin struct {
	Features string // the settings, as ParseSettings reads them
	Version  int    // of the rules by which a file becomes a vector
	Model    string // the codebook or scaling, in base64
}

// latestVersion is that of new pins. Versions differ only in how files are decoded: see [decoder].
const latestVersion = 2

// Matches reports whether the vectors that two pins give a file of some name can be compared. The versions show DICOM
// differently, and any file without the extension of another format may be DICOM.
func (p *Pin) Matches(other *Pin, name string) bool {
	return p.Features == other.Features && p.Model == other.Model && (p.Version == other.Version || hasPictureExtension(name))
}

// MinSample is the fewest images on which a model is fitted. From fewer it would describe the images themselves.
const MinSample = 20

const (
	maxSample    = 500 // images on which a model is fitted
	fewestImages = 3   // behind any figure in a model
)

// Fit returns a pin for the settings. If they need a model, it reads up to 500
// of the files, evenly spread, and needs at least 20.
func Fit(ctx context.Context, settings Settings, paths []string) (*Pin, error) {
	set := settings.featureSet()
	pin := &Pin{Features: settings.String(), Version: latestVersion}
	if !settings.NeedsSample() {
		return pin, nil
	}
	if len(paths) < MinSample {
		return nil, fmt.Errorf("the %s features are fitted on a sample of at least %d images, not %d; photo and plain xray need none",
			settings, MinSample, len(paths))
	}
	model, err := set.fit(ctx, spread(paths, maxSample))
	if err != nil {
		return nil, err
	}
	pin.Model = base64.StdEncoding.EncodeToString(model)
	return pin, nil
}

// spread returns at most limit of the items, evenly spaced.
func spread[T any](items []T, limit int) []T {
	chosen := make([]T, min(len(items), limit))
	for i := range chosen {
		chosen[i] = items[i*len(items)/len(chosen)]
	}
	return chosen
}

var errModel = errors.New("the image features' model is damaged, or was fitted for other settings")

func (p *Pin) open() (featureSet, []byte, error) {
	settings, err := ParseSettings(p.Features)
	if err != nil {
		return nil, nil, err
	}
	set := settings.featureSet()
	if p.Version < 1 || p.Version > latestVersion {
		return nil, nil, fmt.Errorf("the %s features are pinned at version %d, but this program computes versions 1 to %d; "+
			"use the release that made the pin", settings, p.Version, latestVersion)
	}
	model, err := base64.StdEncoding.DecodeString(p.Model)
	if err != nil || len(model) != set.modelSize() {
		return nil, nil, errModel
	}
	return set, model, nil
}
