package vault

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault/internal/partition"
)

// DefaultRecall is the share of its true neighbours that a search finds, unless [Options] ask for another.
const DefaultRecall = 0.95

// Options are fixed when a vault is built. The zero value is the default.
type Options struct {
	Hints  table.Hints `json:"-"`
	Metric knn.Metric  `json:"metric"`
	// Scaling is "standard" or "none". By default tables are standardised, and vectors and images are not.
	Scaling string `json:"scaling"`
	// Recall is at most 1, which makes every search exact.
	Recall float64 `json:"recall"`
	// LSH, if set, takes the place of balanced k-means.
	LSH *LSH `json:"lsh,omitempty"`
}

// LSH is the greedy partition of Peng et al. (IEEE Access, 2018): SANN_P, or mSANN_P with several divisions.
// Zeros take defaults.
type LSH struct {
	Functions int `json:"functions"` // the paper's m, the hash functions in a code
	Bits      int `json:"bits"`      // λ, the bits of each
	Divisions int `json:"divisions"` // ℓ, each of which stores every row again
	// PaperLookup reads one or two blocks from each division, as the paper does, whatever recall that gives.
	PaperLookup bool `json:"paper_lookup,omitempty"`
}

const (
	maxDivisions = 64
	maxHashBits  = 32
)

func (o Options) validate() error {
	if !(o.Recall >= 0 && o.Recall <= 1) {
		return fmt.Errorf("the recall is %v, and must be a fraction up to 1, such as 0.95", o.Recall)
	}
	if o.Scaling != "" && o.Scaling != "standard" && o.Scaling != "none" {
		return fmt.Errorf("the scaling is %q, and must be standard or none", o.Scaling)
	}
	switch l := o.LSH; {
	case l == nil:
	case l.Divisions < 0 || l.Divisions > maxDivisions:
		return fmt.Errorf("there must be 1 to %d divisions", maxDivisions)
	case l.Bits < 0 || l.Bits > maxHashBits || l.Functions < 0 || l.Functions > partition.MaxCodeBits/max(1, l.Bits):
		return fmt.Errorf("a hash function has 1 to %d bits, and all of them together at most %d", maxHashBits, partition.MaxCodeBits)
	case l.PaperLookup && o.Recall != 0:
		return errors.New("the paper's look-up reads a set number of blocks, so it cannot be asked for a recall")
	}
	return nil
}

// withDefaults fills in the zeros. Those of LSH follow the paper's Table 3.
func (o Options) withDefaults(schema *table.Schema) Options {
	if o.Scaling == "" {
		o.Scaling = "none"
		if schema.Scaled() {
			o.Scaling = "standard"
		}
	}
	if o.LSH == nil || !o.LSH.PaperLookup {
		o.Recall = cmp.Or(o.Recall, DefaultRecall)
	}
	if o.LSH != nil {
		l := *o.LSH
		bits := 2
		if numbers, _ := schema.Width(); numbers < 8 {
			bits = 8
		}
		l.Bits = cmp.Or(l.Bits, min(bits, partition.MaxCodeBits/max(1, l.Functions)))
		l.Functions = cmp.Or(l.Functions, min(12, partition.MaxCodeBits/l.Bits))
		l.Divisions = cmp.Or(l.Divisions, 1)
		o.LSH = &l
	}
	return o
}

// settings are what all of a vault's rows share. stored.go has their stored form.
type settings struct {
	Options
	// Schema's classes are in their order of arrival, which a stored label refers to.
	Schema *table.Schema

	Named    bool // whether rows have ids other than their serials
	IDColumn string
	Header   []string // of the cells in the entries
	NoHeader bool
	Decimal  string // the mark in those cells
	Element  string // how the vector files stored numbers

	// Empty lists the columns of a table that are left out only for want of values. It is nil, and not merely empty,
	// if the first release wrote the settings.
	Empty []string

	EmptyRows []emptyRows // in order
}

// maxSerial bounds the rows that may ever be added to one vault.
const maxSerial = math.MaxInt32

func (s *settings) space() knn.Space { return s.Schema.Space(s.Metric, s.Scaling == "standard") }

// place returns where a column is in the header, or -1.
func (s *settings) place(column string) int { return s.places([]string{column})[0] }

// places is place for several columns.
func (s *settings) places(columns []string) []int {
	key := table.NameKey(s.Header)
	index := make(map[string]int, len(s.Header))
	for place, name := range s.Header {
		index[key(name)] = place
	}
	delete(index, "")
	places := make([]int, len(columns))
	for k, name := range columns {
		place, found := index[key(name)]
		if !found {
			place = -1
		}
		places[k] = place
	}
	return places
}

func (s *settings) method() partition.Method {
	if s.LSH == nil {
		return partition.KMeans{}
	}
	return partition.LSH{Functions: s.LSH.Functions, Bits: s.LSH.Bits, Divisions: s.LSH.Divisions}
}
