package imaging

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	setPhoto      = "photo"
	setHarrisSURF = "harris-surf"
	setXRay       = "xray"

	gaussian = "gaussian"
	sparse   = "sparse"

	paperDimensions = 10
	maxDimensions   = 1024

	minPaperSide = 16
	maxPaperSide = 256
)

// Settings name a feature set and its options. The zero value is photo.
type Settings struct {
	set        string
	paper      bool
	paperSide  int // 0 for the default
	projection string
	dimensions int
	hybrid     bool
	seed       uint64
}

// ParseSettings reads "photo", "harris-surf" or "xray". The last takes
// options, each after a comma:
//
//	paper               the published descriptor: a Haar approximation, HOG in cells of 8×8 pixels, and min-max scaling
//	side=N              with paper, the approximation's side, 16 to 256 (default 128: level 3 of 1,024 pixels, 8,100 numbers)
//	projection=KIND     min-max scaling, and then a random projection: gaussian or sparse
//	dimensions=N        the length after projection, up to 1,024 (default 10)
//	hybrid              the last six of those are five Haralick measures and a difference-of-Gaussians count of blobs
//	seed=N              the projection's seed (default 0)
//
// Any of the last three implies a Gaussian projection, except for seed=0.
//
// The options give the pipeline of Getzi, "An Efficient Scheme for Secure Similarity-Based Medical Image Retrieval using
// Searchable Symmetric Encryption", whose final setting is "xray,paper,hybrid".
func ParseSettings(text string) (Settings, error) {
	parts := strings.Split(strings.ToLower(text), ",")
	s := Settings{set: strings.TrimSpace(parts[0])}
	switch s.set {
	case setXRay:
	case setPhoto, setHarrisSURF:
		if len(parts) > 1 {
			return Settings{}, fmt.Errorf("the %s features take no options", s.set)
		}
	default:
		return Settings{}, fmt.Errorf("unknown features %q; choose photo, harris-surf or xray", s.set)
	}
	for _, option := range parts[1:] {
		if err := s.setOption(strings.TrimSpace(option)); err != nil {
			return Settings{}, err
		}
	}
	if s.projection != "" || s.dimensions > 0 || s.hybrid || s.seed != 0 {
		s.projection = cmp.Or(s.projection, gaussian)
		s.dimensions = cmp.Or(s.dimensions, paperDimensions)
	}
	if s.paperSide != 0 && !s.paper {
		return Settings{}, errors.New("side applies only with paper")
	}
	if s.paperSide == xraySide {
		s.paperSide = 0
	}
	if s.hybrid && s.dimensions <= hybridMeasures {
		return Settings{}, fmt.Errorf("hybrid needs more than %d dimensions", hybridMeasures)
	}
	return s, nil
}

func (s *Settings) setOption(option string) (err error) {
	switch name, value, _ := strings.Cut(option, "="); {
	case option == "paper":
		s.paper = true
	case option == "hybrid":
		s.hybrid = true
	case name == "side":
		s.paperSide, err = strconv.Atoi(value)
		if err != nil || s.paperSide < minPaperSide || s.paperSide > maxPaperSide {
			return fmt.Errorf("side must be from %d to %d", minPaperSide, maxPaperSide)
		}
	case name == "projection":
		s.projection = value
		if value != gaussian && value != sparse {
			return fmt.Errorf("unknown projection %q; choose gaussian or sparse", value)
		}
	case name == "dimensions":
		s.dimensions, err = strconv.Atoi(value)
		if err != nil || s.dimensions < 1 || s.dimensions > maxDimensions {
			return fmt.Errorf("dimensions must be from 1 to %d", maxDimensions)
		}
	case name == "seed":
		s.seed, err = strconv.ParseUint(value, 10, 64)
		if err != nil {
			return errors.New("seed must be a whole number, 0 or more")
		}
	default:
		return fmt.Errorf("unknown xray option %q; choose paper, side=, projection=, dimensions=, hybrid or seed=", option)
	}
	return nil
}

// String returns the settings in full, as ParseSettings reads them.
func (s Settings) String() string {
	text := cmp.Or(s.set, setPhoto)
	if s.paper {
		text += ",paper"
	}
	if s.paperSide != 0 {
		text += fmt.Sprintf(",side=%d", s.paperSide)
	}
	if s.projection != "" {
		text += fmt.Sprintf(",projection=%s,dimensions=%d", s.projection, s.dimensions)
	}
	if s.hybrid {
		text += ",hybrid"
	}
	if s.seed != 0 {
		text += fmt.Sprintf(",seed=%d", s.seed)
	}
	return text
}

// NeedsSample reports whether the features have a model, which [Fit] learns from a sample.
func (s Settings) NeedsSample() bool { return s.featureSet().modelSize() > 0 }

func (s Settings) featureSet() featureSet {
	switch s.set {
	case setXRay:
		return xray{Settings: s}
	case setHarrisSURF:
		return harrisSURF{}
	default:
		return photo{}
	}
}
