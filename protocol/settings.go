package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/site/groups"
	"github.com/hushknn/hushknn/table"
)

// A Scale says how number columns are weighed against each other.
type Scale string

// The scales.
const (
	Standard Scale = "standard" // by the schema's means and deviations
	Unscaled Scale = "none"
)

// An Output says what a classification returns.
type Output string

// The outputs.
const (
	Class         Output = "class"
	Probabilities Output = "probabilities" // each class's share of the votes as well
)

// Weights says how much each neighbour's vote counts.
type Weights string

// The weights.
const (
	Uniform    Weights = "uniform"
	ByDistance Weights = "distance" // by the inverse distance; where there are exact matches, they alone count
)

// Unlimited is the Budget that sets no limit.
const Unlimited = -1

// DefaultGroup is how many people a site averages, unless the protocol gives rows away in any case.
const DefaultGroup = 3

// Limits on a federation. Those that are named for Blind hold under Hidden too. The sites may have 128 slaves in all.
const (
	MaxGroup        = groups.MaxSize
	MaxSites        = ranking.MaxSites
	MaxK            = 1000
	MaxBlindK       = ranking.MaxK
	MaxClasses      = math.MaxUint16
	MaxBlindClasses = ranking.MaxCounts
)

// Settings say how a federation answers. Start from [DefaultSettings]. A federation file spells their names in lower case, as
// in label_limit.
type Settings struct {
	Protocol Protocol
	Cipher   Cipher
	// K is how many neighbours vote: up to 50 under Hidden and Blind, and otherwise 1,000. More than all the sites serve
	// together is an error.
	K int
	// Metric may be Manhattan, except under Hidden.
	Metric knn.Metric
	// Scale, if empty, is Standard for tables and Unscaled for vectors and images.
	Scale Scale
	// Output may be Probabilities, except under DMin. Regression, too, works under all but DMin.
	Output Output
	// Weights may be ByDistance under TopK only.
	Weights Weights
	// Threshold, if set, is the share of the votes from which the second of two classes is predicted. Otherwise most votes win.
	Threshold float64
	// Stretch, if set, weighs the columns after scaling. A file gives it as [column_weights] and [[direction]].
	Stretch *Stretch
	// Group is the fewest people behind anything that a site serves, up to 100; 1 serves rows as they are.
	// If it is 0, it is DefaultGroup, except under TopK and DMin and in [StartLocal], where it is 1.
	Group int
	// LabelLimit bounds a label's size in Hidden and Blind regression, which sums labels
	// in fixed point, in steps of about 2⁻⁵⁶ of the limit. See [LabelLimitFor].
	LabelLimit float64
	// Range is the size past which Hidden clamps a number: in deviations from the mean or, if unscaled, in its own units from
	// [table.Schema.Origin]. If it is 0, standard scaling has 6 to 24, according to the number of columns.
	// For unscaled numbers, see [Federation.FitRange].
	Range float64
	// Quorum is the fewest sites that may answer a batch; 0 means all of them. The rankers are always needed.
	// An asker can then choose which sites to ask, down to that number, and compare the answers.
	Quorum int
	// Budget is the most queries that a site answers for each asker in a UTC day, or Unlimited.
	Budget int
	// Calibrate lets the master learn each column's pooled count, mean and deviation, once for each consent.
	Calibrate bool
	// Tune lets the master tune and evaluate the federation, a few times for each consent.
	Tune bool
}

// DefaultSettings returns the settings that disclose the least. They leave Protocol to its default.
func DefaultSettings() Settings {
	return Settings{Cipher: ECDH, K: 3, Output: Class, Weights: Uniform, Budget: 100_000}
}

// LabelLimitFor returns a LabelLimit about a thousand times the largest of
// some sample labels, which leaves a mean exact to 13 digits of that label.
// It shows that label's size: for a file that others read, use [table.Published].
func LabelLimitFor(samples ...*table.Batch) float64 {
	var largest float64
	for _, sample := range samples {
		for _, label := range sample.Labels {
			largest = max(largest, math.Abs(label))
		}
	}
	_, exponent := math.Frexp(largest)
	return math.Ldexp(1, exponent+10)
}

// GroupSize returns the Group in force.
func (s Settings) GroupSize() int {
	switch {
	case s.Group != 0:
		return s.Group
	case s.Protocol.ShowsDistances():
		return 1
	}
	return DefaultGroup
}

// validate checks what holds under every protocol. A scheme checks its own limits.
func (s Settings) validate(schema *table.Schema) error {
	err := errors.Join(
		oneOf("protocol", cmp.Or(s.Protocol, Hidden), protocolNames()...),
		oneOf("cipher", s.Cipher, ciphers...),
		oneOf("metric", s.Metric, knn.Euclidean, knn.Manhattan, knn.Cosine),
		oneOf("output", s.Output, Class, Probabilities),
		oneOf("weights", s.Weights, Uniform, ByDistance))
	if s.Scale != "" {
		err = errors.Join(err, oneOf("scale", s.Scale, Standard, Unscaled))
	}
	switch {
	case err != nil:
		return err
	case s.K < 1 || s.K > MaxK:
		return fmt.Errorf("k is %d; choose 1 to %d", s.K, MaxK)
	case s.Group < 0 || s.Group > MaxGroup:
		return fmt.Errorf("group is %d; choose 1 to %d", s.Group, MaxGroup)
	case s.Scale == Standard && schema.NoMeans:
		return errors.New("standard scaling needs means and deviations, and the schema says no_means; add them, or set scale to none")
	case s.Budget < 1 && s.Budget != Unlimited:
		return fmt.Errorf("budget is %d; give the queries allowed in a day, or %d for no limit", s.Budget, Unlimited)
	case len(schema.Classes) > MaxClasses:
		return fmt.Errorf("the label has %d classes, over the limit of %d; a numeric label needs Hints.Regress",
			len(schema.Classes), MaxClasses)
	case schema.Regress && s.Output == Probabilities:
		return errors.New("regression has no classes to give probabilities for; leave output as class")
	case s.Cipher != ECDH && !s.Protocol.ShowsDistances():
		return fmt.Errorf("%s takes its seeds from ECDH keys; cipher %s is for dmin and topk", s.Protocol.row().name, s.Cipher)
	case !(s.Threshold >= 0 && s.Threshold <= 1) || s.Threshold > 0 && len(schema.Classes) != 2:
		return errors.New("threshold is a share of the votes, up to 1, and needs a label with two classes")
	case !(s.Range >= 0 && s.Range <= math.MaxFloat64):
		return errors.New("range must be a positive bound on the size of a number")
	case !(s.LabelLimit >= 0 && s.LabelLimit <= math.MaxFloat64):
		return errors.New("label_limit must be a positive bound on the size of any label")
	}
	return nil
}

func oneOf[T comparable](setting string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is \"%v\"; choose one of %v", setting, value, allowed)
}
