package lshimages

import (
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/dense/densetest"
	"github.com/hushknn/hushknn/experiments/internal/remote/remotetest"
)

// newHost returns what a host would hold, and a client that calls it directly.
func newHost(t *testing.T, vectors dense.Vectors, options Options) (*upload, *Client) {
	t.Helper()
	k, stored, err := encryptIndex(t.Context(), vectors, options)
	if err != nil {
		t.Fatal(err)
	}
	h := new(host)
	h.stored.Store(&stored)
	return &stored, &Client{keys: k, search: h.search}
}

func TestTheRankingIsThePlainRankingOfTheCandidates(t *testing.T) {
	const k = 50
	for _, width := range []int{1, 3, 16, 128} {
		vectors, _ := densetest.Clusters(1, 600, width, 5, 40)
		queries, _ := densetest.Clusters(2, 50, width, 5, 40)
		options := Options{Functions: 6, Tables: 8}
		stored, client := newHost(t, densetest.Round(vectors), options)
		trapdoor := densetest.Must(client.Trapdoor(t.Context(), densetest.Round(queries)))
		var compared int
		for i, got := range densetest.Must(client.Rank(t.Context(), trapdoor, k)) {
			candidates := stored.candidates(trapdoor.Buckets[i*options.Tables:][:options.Tables])
			want := slices.Concat(densetest.Must(vectors.Pick(candidates).Nearest(queries.Slice(i, i+1), k))...)
			for j := range want {
				want[j] = candidates[want[j]]
			}
			if !slices.Equal(got.IDs, want) || got.Candidates != len(candidates) {
				t.Fatalf("width %d, query %d: got %v, want %v", width, i, got, want)
			}
			compared += len(want)
		}
		if compared < queries.Len() {
			t.Errorf("width %d: only %d results", width, compared)
		}
	}
}

func TestBucketsKeepNeighboursAndDropTheRest(t *testing.T) {
	const k = 10
	vectors, _ := densetest.Clusters(1, 2000, 16, 20, 30)
	queries, _ := densetest.Clusters(2, 100, 16, 20, 30)
	client := densetest.Must(Outsource(t.Context(), remotetest.Start(t), vectors, nil, Options{Functions: 8, Tables: 20}))
	rankings := densetest.Must(client.Rank(t.Context(), densetest.Must(client.Trapdoor(t.Context(), queries)), k))
	var found, candidates int
	for i, nearest := range densetest.Must(vectors.Nearest(queries, k)) {
		candidates += rankings[i].Candidates
		for _, id := range nearest {
			if slices.Contains(rankings[i].IDs, id) {
				found++
			}
		}
	}
	if found < k*queries.Len()*9/10 || candidates > queries.Len()*vectors.Len()/8 {
		t.Errorf("found %d of %d neighbours among %d candidates", found, k*queries.Len(), candidates)
	}
}

func TestEqualVectorsEncryptDifferently(t *testing.T) {
	twins := dense.New(2, 64)
	stored, client := newHost(t, twins, Default)
	trapdoor := densetest.Must(client.Trapdoor(t.Context(), twins))
	if slices.Equal(stored.Vectors.At(0), stored.Vectors.At(1)) || slices.Equal(trapdoor.Vectors.At(0), trapdoor.Vectors.At(1)) {
		t.Error("a ciphertext repeats")
	}
	if got := densetest.Must(client.Search(t.Context(), twins, 5)); !slices.Equal(got[1], []int{0, 1}) {
		t.Errorf("got %v, want both in order", got)
	}
}

func TestRefusals(t *testing.T) {
	_, client := newHost(t, dense.New(3, 2), Default)
	_, noK := client.Search(t.Context(), dense.New(1, 2), 0)
	_, tooWide := client.Search(t.Context(), dense.New(1, 3), 1)
	_, foreign := client.Rank(t.Context(), Trapdoor{Vectors: dense.New(1, 6)}, 1)
	for want, err := range map[string]error{
		"at least 1":          noK,
		"have 3 numbers":      tooWide,
		"another index":       foreign,
		"1 to 256 hash":       Options{Functions: 2}.check(dense.New(1, 1)),
		"at least one vector": Default.check(dense.New(0, 1)),
		"at most 2048":        Default.check(dense.New(1, maxWidth+1)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
