package schemereport

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/lshimages"
	"github.com/hushknn/hushknn/experiments/internal/remote"
	"github.com/hushknn/hushknn/experiments/internal/schemes"
	"github.com/hushknn/hushknn/vault"
)

const (
	sideK         = 9
	sideQueries   = 1000 // at most, in the batch
	singleQueries = 100  // of them, asked again one at a time
)

// A rival is a way to search outsourced data.
type rival struct {
	name, hostLearns string
	deploy           func(context.Context, schemes.Set) (*deployment, error)
}

// A deployment is a rival that holds a set.
type deployment struct {
	setUp  time.Duration
	stored int64
	ask    func(context.Context, dense.Vectors) (_ []schemes.Answer, bytes int64, _ error)
	close  func() error
}

var rivals = []rival{
	hosted(schemes.OPEKDTree), hosted(schemes.LSHImages), hosted(schemes.SSEXRay),
	{name: "SANN_P", hostLearns: vaultStoreLearns, deploy: inVault(vault.Options{LSH: &vault.LSH{Divisions: 1, PaperLookup: true}})},
	{name: "vault", hostLearns: vaultStoreLearns, deploy: inVault(vault.Options{})},
}

func hosted(scheme schemes.Scheme) rival {
	return rival{name: scheme.Name, hostLearns: scheme.HostLearns, deploy: func(ctx context.Context, set schemes.Set) (*deployment, error) {
		network, err := remote.Start()
		if err != nil {
			return nil, err
		}
		service, cost, err := remote.Measure(network, func() (schemes.Service, error) {
			return scheme.Outsource(ctx, network, set, schemes.Options{K: sideK, LSH: lshimages.Default})
		})
		if err != nil {
			return nil, errors.Join(err, network.Close())
		}
		ask := func(ctx context.Context, queries dense.Vectors) ([]schemes.Answer, int64, error) {
			answers, cost, err := remote.Measure(network, func() ([]schemes.Answer, error) { return service.Ask(ctx, queries) })
			return answers, cost.Sent + cost.Received, err
		}
		return &deployment{setUp: cost.Total(), stored: cost.Sent, ask: ask, close: network.Close}, nil
	}}
}

func (s *study) sideBySide(ctx context.Context) error {
	s.Heading("Side by side")
	learns := s.Table("Scheme", "What the host learns")
	for _, r := range rivals {
		learns.Row(r.name, r.hostLearns)
	}
	s.Textf("All five hold the same vectors and labels, without image files, and answer the same queries with k = %d. Recall is the "+
		"share of the true neighbours found; ope-kdtree names none. A single query's time and bytes are the mean of %d. "+
		"SANN_P and the vault use a local directory, so they spend no link time, and they keep no block between searches. "+
		"A vault does not partition a small set: under either name it then reads all of it.", sideK, singleQueries)

	for _, set := range []uciSet{skin, adult} {
		rows, err := s.table(ctx, set)
		if err != nil {
			return err
		}
		train, test := rows.Split(0)
		if err := s.compare(ctx, set.name, train, test); err != nil {
			return err
		}
	}
	photos, err := s.corel(ctx)
	if err != nil {
		return err
	}
	train, test := photos.Split(0)
	if err := s.compare(ctx, "Corel, harris-surf", train, test); err != nil {
		return err
	}
	chests, test, err := s.chests(ctx, schemes.SSEXRay.Features)
	if err != nil {
		return err
	}
	return s.compare(ctx, "Chest X-rays, hybrid", chests.Set, test)
}

func (s *study) compare(ctx context.Context, name string, train, test schemes.Set) error {
	train = withoutFiles(train)
	test = test.Sample(sideQueries)
	for i, x := range train.Vectors.Values {
		train.Vectors.Values[i] = float64(float32(x)) // as the vault's vector file will hold it
	}
	plain, err := train.Plain(test.Vectors, sideK)
	if err != nil {
		return err
	}
	s.Textf("%s: %d rows of %d numbers, and %d queries. Exact search in the clear has an accuracy of %s.",
		name, train.Len(), train.Vectors.Width, test.Len(), percent(test.Accuracy(plain)))
	t := s.Table("Scheme", "Accuracy", "Recall", "Set-up, s", "Uploaded, MB",
		"In a batch, µs a query", "Single query, µs", "Single query, kB")
	for _, r := range rivals {
		s.Progress(fmt.Sprintf("%s on %s", r.name, name))
		d, err := r.deploy(ctx, train)
		if err != nil {
			return err
		}
		figures, err := d.measure(ctx, train, test, plain)
		if err := errors.Join(err, d.close()); err != nil {
			return err
		}
		t.Row(append([]any{r.name}, figures...)...)
	}
	return nil
}

func (d *deployment) measure(ctx context.Context, train, test schemes.Set, plain []schemes.Answer) ([]any, error) {
	if _, _, err := d.ask(ctx, test.Vectors.Slice(0, 1)); err != nil { // connects
		return nil, err
	}
	start := time.Now()
	answers, _, err := d.ask(ctx, test.Vectors)
	if err != nil {
		return nil, err
	}
	batch := time.Since(start)

	var bytes int64
	singles := min(singleQueries, test.Len())
	start = time.Now()
	for i := range singles {
		_, moved, err := d.ask(ctx, test.Vectors.Slice(i, i+1))
		if err != nil {
			return nil, err
		}
		bytes += moved
	}
	single := time.Since(start)

	found := math.NaN()
	if neighbors := idsOf(answers); len(slices.Concat(neighbors...)) > 0 {
		found = recall(train.Vectors, test.Vectors, neighbors, idsOf(plain), sideK)
	}
	return []any{
		percent(test.Accuracy(answers)), percent(found), seconds(d.setUp), figure(float64(d.stored) / 1e6),
		figure(each(batch, test.Len())), figure(each(single, singles)), figure(float64(bytes) / 1e3 / float64(singles)),
	}, nil
}

func idsOf(answers []schemes.Answer) [][]int {
	ids := make([][]int, len(answers))
	for i, a := range answers {
		ids[i] = a.IDs
	}
	return ids
}
