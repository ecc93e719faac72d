// Package score says how good predictions are. It works on plain numbers, and every command and experiment that
// reports a score takes it from here.
package score

import (
	"maps"
	"math"
	"slices"
)

// A Confusion counts predictions by true and by predicted class. The zero value is empty and ready to use.
// Each of its ratios is 0 if there is nothing to divide by.
type Confusion struct {
	pairs     map[pair]int
	actual    map[int]int
	predicted map[int]int
	total     int
	right     int
	unknown   int
}

type pair struct{ truth, prediction int }

// Add counts one prediction.
func (c *Confusion) Add(truth, prediction int) {
	if c.pairs == nil {
		c.pairs = make(map[pair]int)
		c.actual = make(map[int]int)
		c.predicted = make(map[int]int)
	}
	c.pairs[pair{truth: truth, prediction: prediction}]++
	c.actual[truth]++
	c.predicted[prediction]++
	c.total++
	if truth == prediction {
		c.right++
	}
}

// AddUnknown counts n queries whose true label is none of the classes. No prediction can match such a label, so they
// lower the accuracy. They leave every class's own figures alone.
func (c *Confusion) AddUnknown(n int) {
	c.unknown += n
	c.total += n
}

// Total returns how many queries were counted, with the unknown ones.
func (c *Confusion) Total() int { return c.total }

// Right returns how many were predicted rightly.
func (c *Confusion) Right() int { return c.right }

// Unknown returns how many had a label that is none of the classes.
func (c *Confusion) Unknown() int { return c.unknown }

// Classes returns, in order, the classes that were true or predicted at least once.
func (c *Confusion) Classes() []int {
	classes := slices.AppendSeq(slices.Collect(maps.Keys(c.actual)), maps.Keys(c.predicted))
	slices.Sort(classes)
	return slices.Compact(classes)
}

// Count returns one cell of the confusion matrix.
func (c *Confusion) Count(truth, prediction int) int {
	return c.pairs[pair{truth: truth, prediction: prediction}]
}

// Support returns how many queries truly are of a class.
func (c *Confusion) Support(class int) int { return c.actual[class] }

// Accuracy returns the share of all the queries that were predicted rightly.
func (c *Confusion) Accuracy() float64 { return ratio(c.right, c.total) }

// Precision returns the share of the predictions of a class that were right.
func (c *Confusion) Precision(class int) float64 {
	return ratio(c.Count(class, class), c.predicted[class])
}

// Recall returns the share of a class's queries that were predicted rightly.
func (c *Confusion) Recall(class int) float64 { return ratio(c.Count(class, class), c.actual[class]) }

// F1 returns the harmonic mean of a class's precision and recall.
func (c *Confusion) F1(class int) float64 {
	return ratio(2*c.Count(class, class), c.actual[class]+c.predicted[class])
}

// BalancedAccuracy returns the mean recall of the classes that were true at least once. Unknown truths count as one more class.
func (c *Confusion) BalancedAccuracy() float64 {
	var sum float64
	classes := min(c.unknown, 1)
	for _, class := range c.Classes() {
		if c.Support(class) > 0 {
			sum += c.Recall(class)
			classes++
		}
	}
	return sum / float64(max(classes, 1))
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }

// ShareRight returns the share of the predicted classes that are the true ones.
func ShareRight[Class int | float64](truth, predictions []Class) float64 {
	var c Confusion
	for i, class := range truth {
		c.Add(int(class), int(predictions[i]))
	}
	return c.Accuracy()
}

// Residuals sum the errors of predicted quantities. The zero value is empty and ready to use, and its means are 0.
type Residuals struct {
	total    int
	absolute float64
	squared  float64
}

// Add counts one prediction.
func (r *Residuals) Add(truth, prediction float64) {
	residual := truth - prediction
	r.absolute += math.Abs(residual)
	r.squared += residual * residual
	r.total++
}

// Total returns how many predictions were counted.
func (r *Residuals) Total() int { return r.total }

// RMSE returns the root of the mean squared error.
func (r *Residuals) RMSE() float64 { return math.Sqrt(r.squared / float64(max(r.total, 1))) }

// MAE returns the mean absolute error.
func (r *Residuals) MAE() float64 { return r.absolute / float64(max(r.total, 1)) }
