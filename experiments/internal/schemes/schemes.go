// Package schemes gives the three published host-side schemes one form, and reads data for them.
package schemes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/locker"
	"github.com/hushknn/hushknn/experiments/internal/lshimages"
	"github.com/hushknn/hushknn/experiments/internal/opekdtree"
	"github.com/hushknn/hushknn/experiments/internal/remote"
	"github.com/hushknn/hushknn/experiments/internal/ssexray"
)

// A Scheme is one way to have a host search.
type Scheme struct {
	Name       string
	HostLearns string
	Features   string // how its paper turns images into vectors; empty for the default
	Outsource  func(context.Context, *remote.Network, Set, Options) (Service, error)
}

// Options say what queries will ask.
type Options struct {
	K     int
	LSH   lshimages.Options // for lsh-images
	Exact bool              // for sse-xray: find equal vectors instead of near ones
}

// A Service is a client's side of a scheme.
type Service struct {
	Ask   func(ctx context.Context, queries dense.Vectors) ([]Answer, error)
	Files func(ctx context.Context, ids []int) ([][]byte, error) // nil if the scheme returns classes alone
}

// An Answer is the vote of a query's neighbours and, unless the scheme hides them from the client, who they are.
type Answer struct {
	Class int
	IDs   []int // places in the set that was outsourced
	Names []string
}

// The schemes.
var (
	OPEKDTree = Scheme{Name: "ope-kdtree", HostLearns: opekdtree.HostLearns, Outsource: outsourceOPE}
	LSHImages = Scheme{Name: "lsh-images", HostLearns: lshimages.HostLearns, Features: "harris-surf", Outsource: outsourceLSH}
	SSEXRay   = Scheme{Name: "sse-xray", HostLearns: ssexray.HostLearns, Features: "xray,paper,hybrid", Outsource: outsourceSSE}

	All = []Scheme{OPEKDTree, LSHImages, SSEXRay}
)

// Named returns the scheme that has a name.
func Named(name string) (Scheme, error) {
	i := slices.IndexFunc(All, func(s Scheme) bool { return s.Name == name })
	if i < 0 {
		return Scheme{}, fmt.Errorf("unknown scheme %q; choose ope-kdtree, lsh-images or sse-xray", name)
	}
	return All[i], nil
}

func outsourceOPE(ctx context.Context, network *remote.Network, set Set, o Options) (Service, error) {
	classes := set.Classes()
	if slices.Contains(classes, dense.NoClass) {
		return Service{}, errors.New("ope-kdtree returns only classes, so the data needs them; name their column with --label")
	}
	client, err := opekdtree.Outsource(ctx, network, set.Vectors, classes, opekdtree.Options{MaxK: o.K})
	return Service{Ask: func(ctx context.Context, queries dense.Vectors) ([]Answer, error) {
		classes, err := client.Classify(ctx, queries, o.K, opekdtree.Tree)
		return ClassesAlone(classes), err
	}}, err
}

// ClassesAlone returns answers that name no neighbours.
func ClassesAlone(classes []int) []Answer {
	answers := make([]Answer, len(classes))
	for i, class := range classes {
		answers[i].Class = class
	}
	return answers
}

func outsourceLSH(ctx context.Context, network *remote.Network, set Set, o Options) (Service, error) {
	client, err := lshimages.Outsource(ctx, network, set.Vectors, set.Records, o.LSH)
	if err != nil {
		return Service{}, err
	}
	return retrieval(client.Client, func(ctx context.Context, queries dense.Vectors) ([][]int, error) {
		return client.Search(ctx, queries, o.K)
	}), nil
}

func outsourceSSE(ctx context.Context, network *remote.Network, set Set, o Options) (Service, error) {
	_, client, err := ssexray.Outsource(ctx, network, set.Vectors, set.Records)
	if err != nil {
		return Service{}, err
	}
	if o.Exact {
		return retrieval(client.Client, client.Match), nil
	}
	return retrieval(client.Client, func(ctx context.Context, queries dense.Vectors) ([][]int, error) {
		return client.Search(ctx, queries, o.K)
	}), nil
}

// retrieval is the service of a scheme that finds ids, whose captions the client then fetches and counts.
func retrieval(records *locker.Client, find func(context.Context, dense.Vectors) ([][]int, error)) Service {
	ask := func(ctx context.Context, queries dense.Vectors) ([]Answer, error) {
		found, err := find(ctx, queries)
		if err != nil {
			return nil, err
		}
		captions, err := records.Captions(ctx, found)
		return answer(found, func(id int) locker.Caption { return captions[id] }), err
	}
	return Service{Ask: ask, Files: records.Files}
}

func answer(found [][]int, caption func(id int) locker.Caption) []Answer {
	answers := make([]Answer, len(found))
	for i, ids := range found {
		names := make([]string, len(ids))
		classes := make([]int, len(ids))
		for j, id := range ids {
			c := caption(id)
			names[j] = c.Name
			classes[j] = c.Class
		}
		answers[i] = Answer{Class: dense.Vote(classes), IDs: ids, Names: names}
	}
	return answers
}
