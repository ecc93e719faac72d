package vault

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/internal/fixture"
	"github.com/hushknn/hushknn/internal/traffic"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// manyRows are enough that a query does not read them all.
const manyRows = 60_000

// shareFetched returns the mean share of a vault that a lone query for ten rows fetches.
func shareFetched(t *testing.T, v *Vault, queries *knn.Rows) float64 {
	const tries = 40
	ctx, fetched := traffic.Count(t.Context())
	for q := range tries {
		_, err := v.Search(ctx, queries.Slice(q, q+1), SearchOptions{K: 10})
		check(t, err)
	}
	return float64(fetched.Bytes()) / tries / float64(v.Info().Bytes)
}

// wantRecall compares searches with exact ones.
func wantRecall(t *testing.T, v *Vault, queries *knn.Rows, where ...table.Condition) {
	t.Helper()
	for _, k := range []int{1, 10, 30} {
		want, err := v.Search(t.Context(), queries, SearchOptions{K: k, Where: where, Exact: true})
		check(t, err)
		got, err := v.Search(t.Context(), queries, SearchOptions{K: k, Where: where})
		check(t, err)
		if r := recall(got, want); r < v.Info().Recall {
			t.Errorf("k = %d, where %v: recall %.3f", k, where, r)
		}
	}
}

func TestRecallOnNewQueries(t *testing.T) {
	fixture.Long(t)
	for name, c := range map[string]struct {
		clusters  int
		options   Options
		mostShare float64 // of the vault that a query may fetch
	}{
		"clusters":    {clusters: 30, options: Options{}, mostShare: 0.2},
		"gaussian":    {clusters: 1, options: Options{}, mostShare: 0.4},
		"high recall": {clusters: 1, options: Options{Recall: 0.99}, mostShare: 0.6},
		"cosine":      {clusters: 30, options: Options{Metric: knn.Cosine}, mostShare: 0.2},
		"manhattan":   {clusters: 30, options: Options{Metric: knn.Manhattan}, mostShare: 0.2},
		"SANN_P":      {clusters: 30, options: Options{LSH: &LSH{}}, mostShare: 1},
		"mSANN_P":     {clusters: 30, options: Options{LSH: &LSH{Divisions: 4}}, mostShare: 0.25},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			values := vectors(1, manyRows, c.clusters)
			queries := knn.RowsOf(dimensions, vectors(2, 300, c.clusters))
			v := build(t, newConfig(t), vectorFile(t, values), c.options)
			if share := float64(v.Info().QueryBytes) / float64(v.Info().Bytes); share > c.mostShare {
				t.Errorf("a query fetches %.2f of the vault at first", share)
			}
			// LSH has no centres to judge by, so its queries go on to read a vault of this size whole.
			if share := shareFetched(t, v, queries); share > c.mostShare && c.options.LSH == nil {
				t.Errorf("a query fetches %.2f of the vault", share)
			}
			for _, k := range []int{1, 10, 50, 300} {
				want := truth(t, knn.RowsOf(dimensions, values), queries, c.options.Metric, k)
				got, err := v.Search(t.Context(), queries, SearchOptions{K: k})
				check(t, err)
				if r := recall(got, want); r < v.Info().Recall {
					t.Errorf("k = %d: recall %.3f, asked for %v", k, r, v.Info().Recall)
				}
				for _, n := range []int{3, 40} { // which are scanned, and indexed
					got, err := v.Search(t.Context(), queries.Slice(0, n), SearchOptions{K: k, Exact: true})
					if err != nil || !reflect.DeepEqual(got, want[:n]) {
						t.Errorf("k = %d: an exact search of %d queries is wrong, %v", k, n, err)
					}
				}
			}
		})
	}
}

// A held-out row that has copies finds them in its own block, which says little of a new query.
func TestRecallAmongCopies(t *testing.T) {
	fixture.Long(t)
	for _, c := range []struct {
		copies int
		noise  float64
	}{{copies: 8, noise: 0.01}, {copies: 20}, {copies: 50, noise: 0.01}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(1, 2))
			var values []float32
			for row := range slices.Chunk(vectors(1, manyRows/c.copies, 1), dimensions) {
				for _, value := range slices.Repeat(row, c.copies) {
					values = append(values, value+float32(c.noise*random.NormFloat64()))
				}
			}
			v := build(t, newConfig(t), vectorFile(t, values), Options{})
			wantRecall(t, v, knn.RowsOf(dimensions, vectors(2, 500, 1)))
		})
	}
}

func TestRecallAwayFromTheRows(t *testing.T) {
	fixture.Long(t)
	for _, c := range []struct {
		seed           uint64
		rows, clusters int
	}{
		{seed: 1, rows: manyRows, clusters: 30},
		{seed: 2, rows: manyRows, clusters: 30},
		{seed: 3, rows: 90_000, clusters: 60},
	} {
		v := build(t, newConfig(t), vectorFile(t, vectors(c.seed, c.rows, c.clusters)), Options{})
		wantRecall(t, v, knn.RowsOf(dimensions, vectors(9, 300, 1000))) // around other centres

		// The first cluster is deleted, but for a few of its rows, and then as many rows again around the gap.
		inFirstCluster := knn.RowsOf(dimensions, vectors(29+c.seed, 300, 1))
		for range 2 {
			found, err := v.Search(t.Context(), inFirstCluster.Slice(0, 1), SearchOptions{K: c.rows * 107 / 100 / c.clusters, Exact: true})
			check(t, err)
			var ids []string
			for _, m := range found[0] {
				ids = append(ids, m.ID)
			}
			check(t, v.Delete(t.Context(), ids))
			wantRecall(t, v, inFirstCluster)
		}
	}
}

func TestRecallUnderFilters(t *testing.T) {
	fixture.Long(t)
	rows := func(seed uint64, n int) string {
		var csv strings.Builder
		csv.WriteString("a,b,c,d,e,f,lot\n")
		for i, x := range slices.Collect(slices.Chunk(vectors(seed, n, 30), dimensions)) {
			fmt.Fprintf(&csv, "%g,%g,%g,%g,%g,%g,%d\n", x[0], x[1], x[2], x[3], x[4], x[5], i%10_000)
		}
		return csv.String()
	}
	v := build(t, newConfig(t), text(rows(1, manyRows)), Options{Hints: table.Hints{Ignore: []string{"lot"}}})
	queries := queriesOf(t, v, rows(2, 200))
	for _, filter := range []string{"lot<5000", "lot<1000", "lot<100", "lot=7", "a>6"} {
		wantRecall(t, v, queries, conditionsOf(t, filter)...)
	}

	found, err := v.Search(t.Context(), queries.Slice(0, 1), SearchOptions{K: 10, Where: conditionsOf(t, "lot=7")})
	check(t, err)
	if len(found[0]) != 6 || slices.ContainsFunc(found[0], func(m Match) bool { return m.Serial%10_000 != 7 }) {
		t.Errorf("got %v, and want the six rows of lot 7", found[0])
	}
}

func TestLongIDsInOneRegionDoNotSwellEveryBlock(t *testing.T) {
	id := func(i int) string {
		if i < 200 {
			return strings.Repeat("long ", 400) + strconv.Itoa(i)
		}
		return strconv.Itoa(i)
	}
	var csv strings.Builder
	csv.WriteString("name,x,y\n")
	for i := range manyRows {
		fmt.Fprintf(&csv, "%s,%d,%d\n", id(i), i/100, i%100)
	}
	v := build(t, newConfig(t), withID(text(csv.String()), "name"), Options{Scaling: "none"})
	if stored := v.Info().Bytes; stored > 2*int64(csv.Len()) {
		t.Errorf("%d bytes hold a table of %d", stored, csv.Len())
	}
	found, err := v.Search(t.Context(), queriesOf(t, v, "x,y\n1,7\n300,7\n"), SearchOptions{K: 1})
	if err != nil || found[0][0].ID != id(107) || found[1][0].ID != id(30_007) {
		t.Errorf("got %v, %v", found, err)
	}
}
