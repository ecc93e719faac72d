package results

import (
	"fmt"
	"io"
	"math"

	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

const (
	// maxDrawnClasses is the widest confusion matrix that a terminal can show.
	maxDrawnClasses = 20
	// maxRankedClasses is the most classes for which probabilities are scored, since each takes memory and time of its own.
	maxRankedClasses = 100
)

// A Tally compares predictions with true labels, as classes or as quantities according to a schema.
type Tally struct {
	schema    *table.Schema
	confusion score.Confusion
	residuals score.Residuals
	rankings  []score.Ranking // of each class against the rest, if there have been probabilities
}

// NewTally returns an empty tally.
func NewTally(schema *table.Schema) *Tally { return &Tally{schema: schema} }

// Add counts one answer, unless its true label is NaN, for unknown.
func (t *Tally) Add(truth float64, answer protocol.Answer) {
	switch {
	case math.IsNaN(truth):
	case t.schema.Regress:
		t.residuals.Add(truth, answer.Label)
	default:
		t.confusion.Add(int(truth), int(answer.Label))
		t.rank(int(truth), answer.Probabilities)
	}
}

func (t *Tally) rank(truth int, probabilities []float64) {
	if len(probabilities) > maxRankedClasses {
		return
	}
	if t.rankings == nil {
		t.rankings = make([]score.Ranking, len(probabilities))
	}
	for class, p := range probabilities {
		t.rankings[class].Add(p, class == truth)
	}
}

// rankedScores returns nil unless there were probabilities, and two classes that were true.
func (t *Tally) rankedScores() (auc, averagePrecision *float64) {
	var classes []*score.Ranking
	for class := range t.rankings {
		classes = append(classes, &t.rankings[class])
	}
	ranked := make(score.Scores)
	ranked.AddRanked(classes)
	if len(ranked) == 0 {
		return nil, nil
	}
	return new(ranked[score.AUC]), new(ranked[score.AveragePrecision])
}

// AddUndeclared counts, as wrong, queries whose true label is none of the classes.
func (t *Tally) AddUndeclared(n int) { t.confusion.AddUnknown(n) }

// Scores say how good predictions were. One of the two halves is set.
type Scores struct {
	Labelled int `json:"labelled"`
	*Classification
	*Regression
}

// Classification scores predicted classes.
type Classification struct {
	Accuracy         float64 `json:"accuracy"`
	BalancedAccuracy float64 `json:"balanced_accuracy"`
	// AUC and AveragePrecision need probabilities. They leave out undeclared labels.
	AUC              *float64 `json:"auc,omitempty"`
	AveragePrecision *float64 `json:"average_precision,omitempty"`
	Undeclared       int      `json:"undeclared"`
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
		return Scores{Labelled: t.residuals.Total(), Regression: &Regression{RMSE: t.residuals.RMSE(), MAE: t.residuals.MAE()}}
	}
	confusion := &t.confusion
	scores := &Classification{Accuracy: confusion.Accuracy(), BalancedAccuracy: confusion.BalancedAccuracy(), Undeclared: confusion.Unknown()}
	scores.AUC, scores.AveragePrecision = t.rankedScores()
	classes := confusion.Classes()
	for _, class := range classes {
		row := make([]int, len(classes))
		for j, predicted := range classes {
			row[j] = confusion.Count(class, predicted)
		}
		scores.Confusion = append(scores.Confusion, row)
		scores.Classes = append(scores.Classes, ClassScore{
			Class:     t.schema.Classes[class],
			Precision: confusion.Precision(class),
			Recall:    confusion.Recall(class),
			Support:   confusion.Support(class),
		})
	}
	return Scores{Labelled: confusion.Total(), Classification: scores}
}

// headline returns the main score.
func (s Scores) headline() string {
	if s.Regression != nil {
		return s.Line()
	}
	return score.Scores{score.Accuracy: s.Accuracy}.String()
}

// Line returns every score.
func (s Scores) Line() string { return s.ByMeasure().String() }

// Print draws the scores for a person.
func (s Scores) Print(out io.Writer) error {
	w := columns(out)
	fmt.Fprintf(w, "%s on %d labelled queries\n", s.headline(), s.Labelled)
	if s.Regression != nil {
		return w.Flush()
	}
	others := s.ByMeasure()
	delete(others, score.Accuracy)
	fmt.Fprintln(w, others)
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
