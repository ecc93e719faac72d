package ssexray

import (
	"slices"
	"strconv"
	"testing"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/dense/densetest"
	"github.com/hushknn/hushknn/experiments/internal/locker"
	"github.com/hushknn/hushknn/experiments/internal/remote/remotetest"
)

const width = 10

func numbered(first, count int) (records []locker.Record) {
	for i := range count {
		records = append(records, locker.Record{Caption: locker.Caption{Name: strconv.Itoa(first + i)}})
	}
	return records
}

func outsource(t *testing.T, vectors dense.Vectors) (*Owner, *Client) {
	t.Helper()
	owner, client, err := Outsource(t.Context(), remotetest.Start(t), vectors, numbered(0, vectors.Len()))
	if err != nil {
		t.Fatal(err)
	}
	return owner, client
}

func same(t *testing.T, what string, got, want [][]int) {
	t.Helper()
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// 800 vectors make 20 seeds, and only a selection that spreads them finds all 20 clusters.
func TestSearchIsExactWhereClustersAreApart(t *testing.T) {
	vectors, _ := densetest.Clusters(1, 800, width, 20, 2000)
	queries, _ := densetest.Clusters(2, 100, width, 20, 2000)
	_, client := outsource(t, vectors)
	same(t, "neighbours", densetest.Must(client.Search(t.Context(), queries, 5)), densetest.Must(vectors.Nearest(queries, 5)))
}

func TestSearchStaysInOneClusterUnlessItIsTooSmall(t *testing.T) {
	vectors, _ := densetest.Clusters(1, 200, width, 1, 0)
	k := generateKey(vectors)
	h := new(host)
	owner := Owner{key: k, locker: new(locker.Owner), add: h.add}
	densetest.Must(owner.Add(t.Context(), vectors, nil))
	if len(h.index.clusters) != 10 {
		t.Fatalf("there are %d clusters", len(h.index.clusters))
	}
	for _, c := range h.index.clusters {
		query := c.Vectors.Slice(0, 1)
		found := densetest.Must(h.search(t.Context(), request{query, len(c.IDs)}))
		same(t, "one cluster", [][]int{slices.Sorted(slices.Values(found[0]))}, [][]int{c.IDs})
		same(t, "all", densetest.Must(h.search(t.Context(), request{query, 999})), densetest.Must(h.all.Vectors.Nearest(query, 999)))
	}
}

func TestOnlyEqualVectorsMatch(t *testing.T) {
	vectors, _ := densetest.Clusters(1, 100, width, 3, 5)
	copy(vectors.At(70), vectors.At(4))
	queries := vectors.Pick([]int{4, 9, 9})
	queries.At(2)[0] += 1e-5
	_, client := outsource(t, vectors)
	same(t, "matches", densetest.Must(client.Match(t.Context(), queries)), [][]int{{4, 70}, {9}, nil})
}

func TestUpdates(t *testing.T) {
	ctx := t.Context()
	vectors, _ := densetest.Clusters(1, 300, width, 3, 5)
	owner, client := outsource(t, vectors.Slice(0, 100))
	held := 100
	for _, more := range []int{0, 20, 180} { // the last is enough to cluster afresh
		if ids := densetest.Must(owner.Add(ctx, vectors.Slice(held, held+more), numbered(held, more))); len(ids) != more {
			t.Fatalf("%d vectors got the ids %v", more, ids)
		}
		held += more
		same(t, "the newest", densetest.Must(client.Search(ctx, vectors.Slice(held-1, held), 1)), [][]int{{held - 1}})
	}

	if err := owner.Remove(ctx, []int{0, 300}); err == nil {
		t.Error("an unknown id was removed")
	}
	kept := []int{0, 110, 299}
	gone := []int(nil)
	for id := range held {
		if !slices.Contains(kept, id) {
			gone = append(gone, id)
		}
	}
	if err := owner.Remove(ctx, gone); err != nil {
		t.Fatal(err)
	}
	found := densetest.Must(client.Search(ctx, vectors.Slice(5, 6), 10))
	same(t, "what is left", [][]int{slices.Sorted(slices.Values(found[0]))}, [][]int{kept})
	same(t, "matches", densetest.Must(client.Match(ctx, vectors.Pick([]int{5, 110}))), [][]int{nil, {110}})
	if name := densetest.Must(client.Captions(ctx, found))[110].Name; name != "110" {
		t.Errorf("vector 110 is named %q", name)
	}
	if _, err := client.Captions(ctx, [][]int{{5}}); err == nil {
		t.Error("a removed caption was served")
	}
}

func TestVectorsThatAreAllEqual(t *testing.T) {
	_, client := outsource(t, dense.New(50, 2))
	same(t, "neighbours", densetest.Must(client.Search(t.Context(), dense.New(1, 2), 3)), [][]int{{0, 1, 2}})
}

func TestAnIndexCanGrowFromOneVector(t *testing.T) {
	vectors := dense.Vectors{Width: 1, Values: []float64{0.5, 0.501, 0.502}}
	owner, client := outsource(t, vectors.Slice(0, 1))
	densetest.Must(owner.Add(t.Context(), vectors.Slice(1, 3), nil))
	same(t, "matches", densetest.Must(client.Match(t.Context(), vectors)), [][]int{{0}, {1}, {2}})
}
