package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/cmd/internal/results"
)

// expected is one run of testdata/sklearn/make.py.
type expected struct {
	Metric, Weights                         string
	Classes                                 []string
	Probabilities, Means, Precision, Recall []float64
	Confusion                               [][]int
	Accuracy, RMSE, MAE, Validated          float64
	Balanced, AUC, AveragePrecision         float64
}

func readJSON(t *testing.T, path string, into any) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// columnsOf runs simulate on the three sites, and returns the first column of
// its output and the numbers in all the columns.
func columnsOf(t *testing.T, args ...string) (first []string, numbers []float64) {
	t.Helper()
	var out bytes.Buffer
	cmd := simulateCommand()
	cmd.SetArgs(append(strings.Fields("--site site1.csv --site site2.csv --site site3.csv -k 4"), args...))
	cmd.SetOut(&out)
	cmd.SetErr(t.Output())
	if err := cmd.ExecuteContext(t.Context()); err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(&out).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		first = append(first, record[0])
		for _, cell := range record {
			if x, err := strconv.ParseFloat(cell, 64); err == nil {
				numbers = append(numbers, x)
			}
		}
	}
	return first, numbers
}

func wantClose(t *testing.T, what string, got []float64, want ...float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(1, math.Abs(b)) }) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestAnswersAgreeWithScikitLearn(t *testing.T) {
	t.Chdir("testdata/sklearn")
	var runs []expected
	readJSON(t, "expected.json", &runs)
	for _, want := range runs {
		for _, p := range map[string][]string{"uniform": {"topk", "blind"}, "distance": {"topk"}}[want.Weights] {
			t.Run(want.Metric+" "+want.Weights+" "+p, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "scores.json")
				with := func(flags string, more ...string) []string {
					return slices.Concat(strings.Fields(flags), more, []string{"--protocol", p, "--metric", want.Metric, "--weights", want.Weights})
				}
				const grade = "--label grade --ignore cost "

				var scores results.Scores
				classes, _ := columnsOf(t, with(grade+"queries.csv --scores", path)...)
				if !slices.Equal(classes, want.Classes) {
					t.Errorf("classes: got %v, want %v", classes, want.Classes)
				}
				readJSON(t, path, &scores)
				wantClose(t, "accuracy", []float64{scores.Accuracy}, want.Accuracy)
				for i, class := range scores.Classes {
					wantClose(t, "precision and recall", []float64{class.Precision, class.Recall}, want.Precision[i], want.Recall[i])
				}
				if !reflect.DeepEqual(scores.Confusion, want.Confusion) {
					t.Errorf("confusion: got %v, want %v", scores.Confusion, want.Confusion)
				}

				classes, probabilities := columnsOf(t, with(grade+"queries.csv --output probabilities --scores", path)...)
				readJSON(t, path, &scores)
				wantClose(t, "balanced accuracy, AUC and average precision",
					[]float64{scores.BalancedAccuracy, *scores.AUC, *scores.AveragePrecision}, want.Balanced, want.AUC, want.AveragePrecision)
				wantClose(t, "probabilities", probabilities, want.Probabilities...)
				if !slices.Equal(classes, want.Classes) {
					t.Errorf("classes beside probabilities: got %v, want %v", classes, want.Classes)
				}

				_, means := columnsOf(t, with("--label cost --regress --ignore grade queries.csv --scores", path)...)
				wantClose(t, "means", means, want.Means...)
				readJSON(t, path, &scores)
				wantClose(t, "errors", []float64{scores.RMSE, scores.MAE}, want.RMSE, want.MAE)

				_, validated := columnsOf(t, with(grade)...)
				wantClose(t, "cross-validation", validated, 4, math.Round(want.Validated*1e6)/1e6)
			})
		}
	}
}
