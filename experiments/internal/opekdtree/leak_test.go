package opekdtree

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/dense/densetest"
	"github.com/hushknn/hushknn/experiments/internal/ope"
)

// readOff is all that the host need do. It returns each number's place in its column's range, where the widest is 1.
func readOff(ciphertexts dense.Vectors) dense.Vectors {
	guess := dense.New(ciphertexts.Len(), ciphertexts.Width)
	for i, c := range ciphertexts.Values {
		guess.Values[i] = (c/256 - ope.Plaintexts/2) / span
	}
	return guess
}

func TestLeakTheHostReadsRowsAndQueries(t *testing.T) {
	rows, classes := densetest.Clusters(1, 500, 6, 3, 5)
	queries, _ := densetest.Clusters(2, 100, 6, 3, 5)
	k := densetest.Must(generateKeys(rows, classes, Options{MaxK: 1, Paillier: smallKey}))
	stored := densetest.Must(k.encryptTable(t.Context(), rows, classes))
	asked := densetest.Must(k.encryptNumbers(t.Context(), queries))

	guessedRows := readOff(stored.Tree.Points)
	guessedQueries := readOff(asked)

	// The key shifts all guesses by about 0.05%, and by 0.3% less than once in a billion keys.
	unit := dense.NewFrame(rows, 1)
	for name, pair := range map[string][2]dense.Vectors{"row": {rows, guessedRows}, "query": {queries, guessedQueries}} {
		truth := densetest.Must(unit.Apply(pair[0], math.Inf(1)))
		guess := pair[1]
		matches := densetest.Must(guess.Nearest(truth, 1)) // the tree has reordered the rows
		var worst float64
		for i, match := range matches {
			worst = max(worst, floats.Distance(truth.At(i), guess.At(match[0]), math.Inf(1)))
		}
		t.Logf("every %s is recovered to %.3f%% of the widest column's range", name, 100*worst)
		if worst > 0.003 {
			t.Errorf("a %s is off by %.2f%%", name, 100*worst)
		}
	}
	slices.SortFunc(stored.Labels, (*big.Int).Cmp)
	if len(slices.CompactFunc(stored.Labels, func(a, b *big.Int) bool { return a.Cmp(b) == 0 })) != rows.Len() {
		t.Error("equal labels show as equal ciphertexts")
	}
}
