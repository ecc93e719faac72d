package protocol

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/site/groups"
	"github.com/hushknn/hushknn/table"
)

// A Protocol says what a site sends, and so what the master learns.
type Protocol string

// The protocols. Distances let a master rebuild records, so DMin and TopK suit
// only a master that the sites trust.
const (
	Blind Protocol = "blind" // secret shares of the k nearest; the master learns the answer alone
	TopK  Protocol = "topk"  // the k nearest (distance, label) pairs
	DMin  Protocol = "dmin"  // the local majority class and its nearest distance
)

// A Cipher protects what a site sends to the master, inside the link's own TLS.
type Cipher string

// The ciphers. All but ECDH are baselines for DMin and TopK.
const (
	ECDH     Cipher = "ecdh"     // AES-GCM under keys from a fresh X25519 agreement
	RSA      Cipher = "rsa"      // each pair under RSA-3072 with OAEP
	RSA1024  Cipher = "rsa-1024" // the same with a key too short for real use
	RSAWrap  Cipher = "rsa-wrap" // AES-GCM under a secret sent with RSA-3072
	NoCipher Cipher = "none"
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
	ByDistance Weights = "distance"
)

// Unlimited is the Budget that sets no limit.
const Unlimited = -1

// DefaultGroup is how many people a site averages, unless the protocol gives rows away in any case.
const DefaultGroup = 3

// Limits on a federation.
const (
	MaxGroup        = groups.MaxSize
	MaxSites        = ranking.MaxSites
	MaxK            = 1000
	MaxBlindK       = ranking.MaxK
	MaxClasses      = math.MaxUint16
	MaxBlindClasses = ranking.MaxCounts
)

// Settings say how a federation answers. Start from [DefaultSettings].
type Settings struct {
	Protocol Protocol   `toml:"protocol" json:"protocol"`
	Cipher   Cipher     `toml:"cipher" json:"cipher"`
	K        int        `toml:"k" json:"k"`
	Metric   knn.Metric `toml:"metric" json:"metric"`
	// Scale, if empty, is Standard for tables and Unscaled for vectors and images.
	Scale   Scale   `toml:"scale" json:"scale"`
	Output  Output  `toml:"output" json:"output"`
	Weights Weights `toml:"weights" json:"weights"`
	// Group is the fewest people behind anything that a site serves; 1 serves rows as they are.
	// If it is 0, it is DefaultGroup, except under TopK and DMin and in [StartLocal], where it is 1.
	Group int `toml:"group" json:"group"`
	// LabelLimit bounds a label's size in blind regression, which sums labels
	// in fixed point. See [LabelLimitFor].
	LabelLimit float64 `toml:"label_limit" json:"label_limit"`
	// Quorum is the fewest sites that may answer a batch; 0 means all of them.
	Quorum int `toml:"quorum" json:"quorum"`
	// Budget is the most queries that a site answers in a UTC day, or Unlimited.
	Budget int `toml:"budget" json:"budget"`
	// Calibrate lets the master learn each column's pooled count, mean and deviation, once for each consent.
	Calibrate bool `toml:"calibrate" json:"calibrate"`
}

// DefaultSettings returns the settings that disclose the least.
func DefaultSettings() Settings {
	return Settings{Protocol: Blind, Cipher: ECDH, K: 3, Output: Class, Weights: Uniform, Budget: 100_000}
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
	case s.Protocol == TopK || s.Protocol == DMin:
		return 1
	}
	return DefaultGroup
}

func (s Settings) validate(schema *table.Schema) error {
	err := errors.Join(
		oneOf("protocol", s.Protocol, Blind, TopK, DMin),
		oneOf("cipher", s.Cipher, ECDH, RSA, RSA1024, RSAWrap, NoCipher),
		oneOf("metric", s.Metric, knn.Euclidean, knn.Manhattan, knn.Cosine),
		oneOf("output", s.Output, Class, Probabilities),
		oneOf("weights", s.Weights, Uniform, ByDistance))
	if s.Scale != "" {
		err = errors.Join(err, oneOf("scale", s.Scale, Standard, Unscaled))
	}
	blind := s.Protocol == Blind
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
		return fmt.Errorf("the label has %d classes, over the limit of %d; a numeric label needs --regress", len(schema.Classes), MaxClasses)
	case schema.Regress && s.Output == Probabilities:
		return errors.New("regression has no classes to give probabilities for; leave output as class")
	case s.Weights == ByDistance && s.Protocol != TopK:
		return fmt.Errorf("distance weights need every neighbour's distance, which %s does not give the master; use protocol topk", s.Protocol)
	case s.Protocol == DMin && (schema.Regress || s.Output == Probabilities):
		return errors.New("dmin returns one class from each site, so it cannot give means or probabilities; use protocol blind or topk")
	case blind && s.Cipher != ECDH:
		return fmt.Errorf("blind takes its seeds from ECDH keys; cipher %s is for dmin and topk", s.Cipher)
	case blind && s.K > MaxBlindK:
		return fmt.Errorf("k is %d, and blind serves at most %d", s.K, MaxBlindK)
	case blind && len(schema.Classes) > MaxBlindClasses:
		return fmt.Errorf("the label has %d classes, and blind serves at most %d; a numeric label needs --regress", len(schema.Classes), MaxBlindClasses)
	case !(s.LabelLimit >= 0 && s.LabelLimit <= math.MaxFloat64), blind && schema.Regress && s.LabelLimit < 0x1p-900:
		return errors.New("label_limit must be a positive bound on the size of any label, which blind regression needs")
	}
	return nil
}

func oneOf[T comparable](setting string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is \"%v\"; choose one of %v", setting, value, allowed)
}
