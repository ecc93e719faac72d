package tune

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/protocol/internal/metric"
	"github.com/hushknn/hushknn/table"
)

// Limits on what can be tuned.
const (
	MaxClasses = 100
	MaxK       = 50
	// Directions are learned only for up to maxDense cells, and while the slaves' sums of products fit in maxScatterBytes.
	maxDense        = 1024
	maxScatterBytes = 96 << 20
	// maxQuota is the most rows that one site asks for in a trial.
	maxQuota = 4096
)

// Folds is how many there are. The last is kept for the final score.
const (
	Folds    = 5
	lastFold = Folds - 1
)

// A FoldSet has a bit for each fold.
type FoldSet uint8

const allFolds FoldSet = 1<<Folds - 1

func (s FoldSet) has(fold int) bool        { return s>>fold&1 == 1 }
func (s FoldSet) without(fold int) FoldSet { return s &^ (1 << fold) }

// A Kind is one of the steps that the package's comment lists.
type Kind uint8

// The kinds of step.
const (
	Census Kind = iota
	Scatter
	Gradient
	Trial
	Finish
	kinds
)

// A Step asks each site for some totals.
type Step struct {
	Kind Kind
	// Models are several for Gradient, and one for Trial and Finish.
	Models []Model

	// A trial asks for this share of the rows of one fold, up to Most at a slave, and tallies their votes for each of Ks.
	Fold  int
	Most  int
	Share float64
	Ks    []int // ascending

	// Finish says what was chosen, besides the model.
	Choice Choice
}

// A Model is a metric, and the folds whose rows it searches or learns from.
type Model struct {
	Folds FoldSet
	Map   metric.Map
}

// A Choice is how votes are taken and scored.
type Choice struct {
	K int
	// Threshold, if not 0, is the share of the votes from which the second of two classes is predicted.
	Threshold   float64
	NoThreshold bool // whether only the majority can decide
	Measure     score.Measure
}

// A Pool returns the totals of all the sites.
type Pool func(context.Context, *Step) ([]float64, error)

// A Frame is what a run's tuner and sites have in common.
type Frame struct {
	cells *metric.Cells
	// classes is 0 in regression, where labels are standardised by the figure.
	classes int
	dense   bool // whether directions are learned
	label   table.Figure
}

// NewFrame returns the frame in which so many slaves tune on points. The figure is that of a regression's label.
func NewFrame(cells *metric.Cells, classes int, label table.Figure, slaves int) *Frame {
	if label.Deviation == 0 {
		label.Deviation = 1
	}
	dense := cells.Width <= maxDense && 8*Folds*slaves*cells.Width*cells.Width <= maxScatterBytes
	return &Frame{cells: cells, classes: classes, dense: dense, label: label}
}

// Digest covers the constants that fix what the totals mean.
func Digest() []byte {
	return fmt.Append(nil, ks, Folds, maxDense, maxScatterBytes, labelCodes, labelSteps)
}

// Size returns how many totals a step has.
func (f *Frame) Size(s *Step) int {
	switch s.Kind {
	case Census:
		return Folds
	case Scatter:
		return Folds * f.scatterSize()
	case Gradient:
		var size int
		for _, m := range s.Models {
			size += gradientSize(m.Map)
		}
		return size
	case Trial:
		return f.tallySize(s.Ks)
	default:
		return 2 * f.tallySize(ks)
	}
}

// check reports a step that no tuner would ask for.
func (f *Frame) check(s *Step) error {
	for _, m := range s.Models {
		if err := m.Map.Check(f.cells); err != nil {
			return err
		}
	}
	valid := s.Kind < kinds && len(s.Models) <= Folds+1
	if s.Kind == Trial || s.Kind == Finish {
		valid = valid && s.isValidTrial()
	}
	if s.Kind == Finish {
		valid = valid && f.isValidChoice(s.Choice) && slices.Equal(s.Ks, []int{s.Choice.K})
	}
	if !valid {
		return errors.New("a step of tuning is not valid")
	}
	return nil
}

func (s *Step) isValidTrial() bool {
	if len(s.Ks) == 0 || len(s.Models) != 1 || s.Fold < 0 || s.Fold >= Folds {
		return false
	}
	searched := s.Models[0].Folds
	validFolds := !searched.has(s.Fold) && searched&allFolds != 0
	validKs := len(s.Ks) <= len(ks) && slices.IsSorted(s.Ks) && s.Ks[0] >= 1 && s.Ks[len(s.Ks)-1] <= MaxK
	validSample := s.Share > 0 && s.Share <= 1 && s.Most >= fewestAsked && s.Most <= maxQuota
	return validFolds && validKs && validSample
}

func (f *Frame) isValidChoice(c Choice) bool {
	_, err := score.MeasureNamed(string(c.Measure), f.classes == 0)
	validThreshold := c.Threshold == 0 || f.classes == 2 && c.Threshold > 0 && c.Threshold <= 1
	return err == nil && validThreshold
}

// A search takes a label as a small whole number. A regression's is its standardised value in steps of 1/labelSteps.
const (
	labelCodes = 1 << 16
	labelSteps = 1024
)

// Codes returns how many values a label has in a search.
func (f *Frame) Codes() int {
	if f.classes == 0 {
		return labelCodes
	}
	return f.classes
}

// code returns a label as a search takes it.
func (f *Frame) code(label float64) float64 {
	if f.classes > 0 {
		return label
	}
	steps := math.Round((label - f.label.Mean) / f.label.Deviation * labelSteps)
	return min(max(steps+labelCodes/2, 0), labelCodes-1)
}

// standardised returns the value of a regression's code.
func standardised(code float64) float64 { return (code - labelCodes/2) / labelSteps }
