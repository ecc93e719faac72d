package vault

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/internal/traffic"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

func truth(t *testing.T, rows, queries *knn.Rows, metric knn.Metric, k int) [][]Match {
	t.Helper()
	index, err := knn.NewIndex(rows, knn.Space{Metric: metric})
	check(t, err)
	found, err := index.Search(queries, k)
	check(t, err)
	matches := make([]Match, len(found))
	for i, n := range found {
		matches[i] = Match{ID: strconv.Itoa(n.Row), Serial: n.Row, Distance: metric.Length(n.Distance)}
	}
	return slices.Collect(slices.Chunk(matches, k))
}

func recall(got, want [][]Match) float64 {
	found := 0
	for q := range want {
		for _, m := range got[q] {
			if slices.Contains(want[q], m) {
				found++
			}
		}
	}
	return float64(found) / float64(len(want)*len(want[0]))
}

func TestAnAnswerDependsOnNeitherTheBatchNorTheCache(t *testing.T) {
	config := newConfig(t)
	v := build(t, config, vectorFile(t, vectors(1, manyRows, 30)), Options{})
	queries := knn.RowsOf(dimensions, vectors(2, 60, 50))
	batch, err := v.Search(t.Context(), queries, SearchOptions{K: 10})
	check(t, err)

	config.CacheBytes = int(v.Info().Bytes / 8)
	cached := open(t, config)
	for q := range queries.Len() {
		for i, client := range []*Vault{v, cached, cached} {
			ctx, fetched := traffic.Count(t.Context())
			got, err := client.Search(ctx, queries.Slice(q, q+1), SearchOptions{K: 10})
			if err != nil || !slices.Equal(got[0], batch[q]) {
				t.Errorf("query %d alone differs from the batch, %v", q, err)
			}
			if i == 0 && fetched.Bytes() < v.Info().QueryBytes {
				t.Errorf("query %d took %d bytes, and %d were reported", q, fetched.Bytes(), v.Info().QueryBytes)
			}
			if i == 2 && q == 0 && fetched.Requests() != 0 {
				t.Error("a repeated query was not served from the cache")
			}
		}
	}
	if held := cached.current.Load().cache.bytes; held > config.CacheBytes {
		t.Errorf("the cache holds %d bytes of %d", held, config.CacheBytes)
	}
}

func TestManyEqualRows(t *testing.T) {
	values := append(make([]float32, 6000*dimensions), vectors(1, 100, 1)...)
	for _, options := range []Options{{}, {LSH: &LSH{Divisions: 2}}} {
		v := build(t, newConfig(t), vectorFile(t, values), options)
		queries := knn.RowsOf(dimensions, append(make([]float32, 600*dimensions), vectors(2, 10, 1)...))
		got, err := v.Search(t.Context(), queries, SearchOptions{K: 10})
		check(t, err)
		if r := recall(got, truth(t, knn.RowsOf(dimensions, values), queries, knn.Euclidean, 10)); r < DefaultRecall {
			t.Errorf("LSH %v: recall %.3f", options.LSH, r)
		}
	}
}

func TestSearchFindsKAfterItsBlocksAreEmptied(t *testing.T) {
	v := build(t, newConfig(t), vectorFile(t, vectors(1, 8000, 30)), Options{})
	query := knn.RowsOf(dimensions, vectors(2, 1, 30))
	nearest, err := v.Search(t.Context(), query, SearchOptions{K: 3010, Exact: true})
	check(t, err)
	var ids []string
	for _, m := range nearest[0][:3000] {
		ids = append(ids, m.ID)
	}
	check(t, v.Delete(t.Context(), ids))
	got, err := v.Search(t.Context(), query, SearchOptions{K: 10})
	if err != nil || recall(got, [][]Match{nearest[0][3000:]}) < 0.9 {
		t.Errorf("got %v, %v; want %v", got, err, nearest[0][3000:])
	}
}

func TestTableWithCategoriesIsPartitioned(t *testing.T) {
	rows := func(seed uint64, n int) string {
		var csv strings.Builder
		csv.WriteString("name,small,large,colour\n")
		values := vectors(seed, n, 5)
		for i := range n {
			x := values[i*dimensions:]
			fmt.Fprintf(&csv, "row %d,%g,%g,%s\n", i, x[0], 1000*x[1], []string{"red", "green", "blue"}[i%3])
		}
		return csv.String()
	}
	v := build(t, newConfig(t), withID(text(rows(1, 8000)), "name"), Options{})
	queries := queriesOf(t, v, rows(2, 300))
	want, err := v.Search(t.Context(), queries, SearchOptions{K: 10, Exact: true})
	check(t, err)
	got, err := v.Search(t.Context(), queries, SearchOptions{K: 10})
	check(t, err)
	if info := v.Info(); recall(got, want) < 0.95 || info.QueryBlocks > info.Blocks/4 {
		t.Errorf("recall %.3f from %d of %d blocks", recall(got, want), info.QueryBlocks, info.Blocks)
	}
	if m := got[0][0]; m.ID != fmt.Sprint("row ", m.Serial) {
		t.Errorf("got %+v", m)
	}
}

func TestClassify(t *testing.T) {
	v := build(t, newConfig(t), text("x,kind\n0,pear\n1,\n2,\n10,plum\n11,plum\n"), Options{Hints: table.Hints{Label: "kind"}})
	_, err := v.Add(t.Context(), text("kind,x\napple,4\nPLUM,12\n"))
	check(t, err)
	for _, c := range []struct {
		k        int
		weighted bool
		want     string
	}{
		{k: 1, want: "pear"},  // rows with no label do not vote
		{k: 2, want: "apple"}, // a tie goes to the first class in order, though it came last
		{k: 2, weighted: true, want: "pear"},
		{k: 5, want: "plum"},
	} {
		got, err := v.Classify(t.Context(), queriesOf(t, v, "x\n1.5\n"), ClassifyOptions{SearchOptions: SearchOptions{K: c.k}, WeighByDistance: c.weighted})
		if err != nil || got[0] != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
	if _, err := v.Classify(t.Context(), queriesOf(t, v, "x\n1\n"), ClassifyOptions{SearchOptions: SearchOptions{K: 6}}); err == nil {
		t.Error("six of five labelled rows voted")
	}

	v = build(t, newConfig(t), text("x,y\n0,1.5\n1,2\n9,100\n"), Options{Hints: table.Hints{Label: "y", Regress: true}})
	if got, err := v.Classify(t.Context(), queriesOf(t, v, "x\n0\n"), ClassifyOptions{SearchOptions: SearchOptions{K: 2}}); err != nil || got[0] != "1.75" {
		t.Errorf("the mean is %q, %v", got, err)
	}
}

func TestClassifyWithFewLabels(t *testing.T) {
	rows := func(seed uint64, n int) string {
		var csv strings.Builder
		csv.WriteString("a,b,c,d,e,f,y\n")
		for i, x := range slices.Collect(slices.Chunk(vectors(seed, n, 1), dimensions)) {
			fmt.Fprintf(&csv, "%g,%g,%g,%g,%g,%g,", x[0], x[1], x[2], x[3], x[4], x[5])
			if i%100 == 0 {
				fmt.Fprint(&csv, i)
			}
			csv.WriteString("\n")
		}
		return csv.String()
	}
	v := build(t, newConfig(t), text(rows(1, 20_000)), Options{Hints: table.Hints{Label: "y", Regress: true}})
	queries := queriesOf(t, v, rows(2, 200))
	got, err := v.Classify(t.Context(), queries, ClassifyOptions{SearchOptions: SearchOptions{K: 5}, Approximate: true})
	check(t, err)
	want, err := v.Classify(t.Context(), queries, ClassifyOptions{SearchOptions: SearchOptions{K: 5}})
	check(t, err)
	wrong := 0
	for q := range want {
		if got[q] != want[q] {
			wrong++
		}
	}
	if wrong > len(want)/10 {
		t.Errorf("%d of %d means are not those of the five nearest", wrong, len(want))
	}
}
