package results

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/hushknn/hushknn/table"
)

// maxDrawnClasses is the widest confusion matrix that a terminal can show.
const maxDrawnClasses = 20

// A Tally compares predictions with true labels.
type Tally struct {
	schema            *table.Schema
	labelled          int
	undeclared        int
	confusion         map[[2]int]int // by true and predicted class
	absolute, squared float64        // sums of errors
}

// NewTally returns an empty tally.
func NewTally(schema *table.Schema) *Tally {
	return &Tally{schema: schema, confusion: make(map[[2]int]int)}
}

// Add counts one prediction, unless its true label is NaN, for unknown.
func (t *Tally) Add(truth, prediction float64) {
	switch {
	case math.IsNaN(truth):
		return
	case t.schema.Regress:
		t.absolute += math.Abs(truth - prediction)
		t.squared += (truth - prediction) * (truth - prediction)
	default:
		t.confusion[[2]int{int(truth), int(prediction)}]++
	}
	t.labelled++
}

// AddUndeclared counts, as wrong, queries whose true label is none of the classes.
func (t *Tally) AddUndeclared(n int) {
	t.undeclared += n
	t.labelled += n
}

// Scores say how good predictions were. One of the two halves is set.
type Scores struct {
	Labelled int `json:"labelled"`
	*Classification
	*Regression
}

// Classification scores predicted classes.
type Classification struct {
	Accuracy   float64 `json:"accuracy"`
	Undeclared int     `json:"undeclared"`
	// Classes has the classes that were true or predicted at least once.
	Classes []ClassScore `json:"classes"`
	// Confusion counts by true class, then by predicted class, in the order of Classes.
	Confusion [][]int `json:"confusion"`
}

// A ClassScore scores one class. A ratio of no queries is 0.
type ClassScore struct {
	Class     string  `json:"class"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	Support   int     `json:"support"`
}

// Regression scores predicted values.
type Regression struct {
	RMSE float64 `json:"rmse"`
	MAE  float64 `json:"mae"`
}

// Scores returns the scores so far.
func (t *Tally) Scores() Scores {
	if t.schema.Regress {
		n := float64(max(t.labelled, 1))
		return Scores{Labelled: t.labelled, Regression: &Regression{math.Sqrt(t.squared / n), t.absolute / n}}
	}
	actual, predicted := make(map[int]int), make(map[int]int)
	for pair, n := range t.confusion {
		actual[pair[0]] += n
		actual[pair[1]] += 0 // lists a class that was only ever predicted
		predicted[pair[1]] += n
	}
	classes := slices.Sorted(maps.Keys(actual))

	c, right := &Classification{Undeclared: t.undeclared}, 0
	for _, class := range classes {
		row := make([]int, len(classes))
		for j, other := range classes {
			row[j] = t.confusion[[2]int{class, other}]
		}
		hits := t.confusion[[2]int{class, class}]
		right += hits
		c.Confusion = append(c.Confusion, row)
		c.Classes = append(c.Classes, ClassScore{t.schema.Classes[class], ratio(hits, predicted[class]), ratio(hits, actual[class]), actual[class]})
	}
	c.Accuracy = ratio(right, t.labelled)
	return Scores{Labelled: t.labelled, Classification: c}
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }

// Headline returns the main score.
func (s Scores) Headline() string {
	if s.Regression != nil {
		return fmt.Sprintf("RMSE %.6g, MAE %.6g", s.RMSE, s.MAE)
	}
	return fmt.Sprintf("accuracy %.2f%%", 100*s.Accuracy)
}

// Print draws the scores for a person.
func (s Scores) Print(out io.Writer) error {
	w := columns(out)
	fmt.Fprintf(w, "%s on %d labelled queries\n", s.Headline(), s.Labelled)
	if s.Regression != nil {
		return w.Flush()
	}
	if s.Undeclared > 0 {
		fmt.Fprintf(w, "%d of them have a label that is none of the federation's classes, and count as wrong\n", s.Undeclared)
	}
	drawn := len(s.Classes)
	if drawn > maxDrawnClasses {
		drawn = 0
		fmt.Fprintln(w, "the confusion matrix is too wide to draw; --scores FILE saves it")
	} else {
		fmt.Fprintln(w, "confusion matrix: a row for each true class, a numbered column for each predicted one")
	}
	fmt.Fprint(w, "\tclass\tprecision\trecall")
	for j := range drawn {
		fmt.Fprintf(w, "\t(%d)", j+1)
	}
	for i, c := range s.Classes {
		fmt.Fprintf(w, "\n(%d)\t%s\t%.3f\t%.3f", i+1, c.Class, c.Precision, c.Recall)
		for _, n := range s.Confusion[i][:drawn] {
			fmt.Fprintf(w, "\t%d", n)
		}
	}
	fmt.Fprintln(w)
	return w.Flush()
}
