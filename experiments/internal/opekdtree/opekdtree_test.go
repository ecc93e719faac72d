package opekdtree

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/dense/densetest"
	"github.com/hushknn/hushknn/experiments/internal/paillier"
	"github.com/hushknn/hushknn/experiments/internal/remote/remotetest"
	"github.com/hushknn/hushknn/knn"
)

var smallKey = paillier.GenerateKey(256)

func outsource(t *testing.T, rows dense.Vectors, classes []int, options Options) *Client {
	t.Helper()
	return densetest.Must(Outsource(t.Context(), remotetest.Start(t), rows, classes, options))
}

// agreement returns the share of queries that the scheme classifies as plain kNN does.
func agreement(t *testing.T, c *Client, rows dense.Vectors, classes []int, queries dense.Vectors, k int, method Method) float64 {
	t.Helper()
	got := densetest.Must(c.Classify(t.Context(), queries, k, method))
	same := 0
	for i, nearest := range densetest.Must(rows.Nearest(queries, k)) {
		if got[i] == dense.Vote(dense.Pick(classes, nearest)) {
			same++
		}
	}
	return float64(same) / float64(queries.Len())
}

func TestAnswersAreThoseOfPlainKNN(t *testing.T) {
	rows, classes := densetest.Clusters(1, 800, 5, 7, 2) // overlapping, so that a wrong neighbour shows
	queries, _ := densetest.Clusters(2, 500, 5, 7, 2)
	client := outsource(t, rows, classes, Options{MaxK: 15, Paillier: smallKey})
	for _, method := range []Method{Tree, Scan} {
		for _, k := range []int{1, 2, 9, 15} {
			if share := agreement(t, client, rows, classes, queries, k, method); share < 0.98 {
				t.Errorf("method %d, k = %d: %.3f of the answers agree", method, k, share)
			}
		}
	}
}

func TestAFullTallyDoesNotCarryUnderTheDefaultKey(t *testing.T) {
	rows, classes := densetest.Clusters(1, 60, 2, 3, 100)
	queries, want := densetest.Clusters(2, 400, 2, 3, 100)
	client := outsource(t, rows, classes, Options{MaxK: 7})
	if bits := client.keys.paillier.N.BitLen(); bits != 2048 {
		t.Errorf("the modulus has %d bits", bits)
	}
	if got := densetest.Must(client.Classify(t.Context(), queries, 7, Tree)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestScalingKeepsWhatRoundingLoses(t *testing.T) {
	rows, classes := densetest.Clusters(1, 400, 3, 4, 10)
	queries, _ := densetest.Clusters(2, 200, 3, 4, 10)
	floats.Scale(0.01, rows.Values)
	floats.Scale(0.01, queries.Values)
	for roundOnly, want := range map[bool]bool{false: true, true: false} {
		client := outsource(t, rows, classes, Options{MaxK: 3, RoundOnly: roundOnly, Paillier: smallKey})
		if share := agreement(t, client, rows, classes, queries, 3, Tree); share > 0.98 != want {
			t.Errorf("RoundOnly %t: %.3f of the answers agree", roundOnly, share)
		}
	}
}

func TestTheTreeIsExactAmongEqualPoints(t *testing.T) {
	for _, count := range []int{1, 2, 9, 1000} {
		points, _ := densetest.Clusters(1, count, 3, 2, 3)
		queries, _ := densetest.Clusters(2, 200, 3, 2, 6)
		tree, order := buildTree(densetest.Round(points))
		if slices.Sort(order); len(slices.Compact(order)) != count {
			t.Fatalf("the tree lost some of %d points", count)
		}
		k := min(count, 9)
		index := densetest.Must(knn.NewIndex(points.Rows(), knn.Space{}))
		for i := range densetest.Round(queries).Len() {
			got := tree.nearest(queries.At(i), k)
			want := densetest.Must(index.Search(queries.Slice(i, i+1).Rows(), k))
			if !slices.EqualFunc(got, want, func(a, b knn.Neighbor) bool { return a.Distance == b.Distance }) {
				t.Fatalf("%d points, query %d: got %v, want %v", count, i, got, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	rows, classes := densetest.Clusters(1, 5, 2, 2, 1)
	client := outsource(t, rows, classes, Options{MaxK: 7, Paillier: smallKey})
	classify := func(k int, query ...float64) error {
		_, err := client.Classify(t.Context(), dense.Vectors{Width: len(query), Values: query}, k, Tree)
		return err
	}
	generate := func(classes ...int) error {
		_, err := generateKeys(rows, classes, Options{MaxK: 7, Paillier: smallKey})
		return err
	}
	for want, err := range map[string]error{
		"encrypted for 1 to 7": classify(8, 0, 0),
		"only 5 rows":          classify(6, 0, 0),
		"have 3 numbers":       classify(1, 0, 0, 0),
		"number 2 of row 1":    classify(1, 0, 1e6),
		"number 1 of row 1":    classify(1, math.NaN(), 0),
		"at most 85 classes":   generate(0, 1, 2, 3, 85),
		"a class for each":     generate(0, 1, dense.NoClass, 0, 0),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
