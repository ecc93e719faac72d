package schemereport

import (
	"context"
	"slices"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/lshimages"
	"github.com/hushknn/hushknn/experiments/internal/remote"
	"github.com/hushknn/hushknn/experiments/internal/schemes"
)

// An lshTrial is the photos outsourced under one setting, with each as a query.
type lshTrial struct {
	network *remote.Network
	client  *lshimages.Client
	photos  schemes.Set

	found            [][]int // at the largest k
	candidates       float64 // as a share of the photos
	rankings, images count
}

// tryLSH also adds the setting's line to each chart of times.
func tryLSH(ctx context.Context, photos schemes.Set, setting lshimages.Options, line string, figures *lshFigures) (*lshTrial, error) {
	return onNetwork(func(network *remote.Network) (t *lshTrial, err error) {
		t = &lshTrial{network: network, photos: photos}
		t.client, err = lshimages.Outsource(ctx, network, photos.Vectors, photos.Records, setting)
		if err != nil {
			return nil, err
		}
		if err := t.search(ctx, line, figures); err != nil {
			return nil, err
		}
		if err := t.checkRankings(ctx); err != nil {
			return nil, err
		}
		t.images, err = intact(ctx, t.client.Client, t.found[0], dense.Pick(photos.Records, t.found[0]))
		if err != nil {
			return nil, err
		}
		return t, t.timeOwnerAndClient(ctx, setting, line, figures)
	})
}

func (t *lshTrial) search(ctx context.Context, line string, figures *lshFigures) error {
	trapdoor, err := t.client.Trapdoor(ctx, t.photos.Vectors)
	if err != nil {
		return err
	}
	var rankings []lshimages.Ranking
	for _, k := range lshKs {
		var cost remote.Cost
		rankings, cost, err = quickest(t.network, func() ([]lshimages.Ranking, error) { return t.client.Rank(ctx, trapdoor, k) })
		if err != nil {
			return err
		}
		figures.search.Add(line, float64(k), each(cost.Host, len(rankings)))
	}
	for _, r := range rankings {
		t.found = append(t.found, r.IDs)
		t.candidates += float64(r.Candidates) / float64(len(rankings)*t.photos.Len())
	}
	return nil
}

// checkRankings has the host rank all the candidates of some queries, and ranks the same ones in the clear.
func (t *lshTrial) checkRankings(ctx context.Context) error {
	queries := t.photos.Sample(100).Vectors
	found, err := t.client.Search(ctx, queries, t.photos.Len())
	if err != nil {
		return err
	}
	for i, ranked := range found {
		candidates := slices.Sorted(slices.Values(ranked))
		plain, err := t.photos.Vectors.Pick(candidates).Nearest(queries.Slice(i, i+1), t.photos.Len())
		if err != nil {
			return err
		}
		t.rankings.add(slices.Equal(ranked, dense.Pick(candidates, slices.Concat(plain...))))
	}
	return nil
}

func (t *lshTrial) timeOwnerAndClient(ctx context.Context, setting lshimages.Options, line string, figures *lshFigures) error {
	const steps = 5
	for step := 1; step <= steps; step++ {
		vectors := t.photos.Sample(step * t.photos.Len() / steps).Vectors
		_, cost, err := quickest(t.network, func() (*lshimages.Client, error) {
			return lshimages.Outsource(ctx, t.network, vectors, nil, setting)
		})
		if err != nil {
			return err
		}
		figures.index.Add(line, float64(vectors.Len()), milliseconds(cost.Caller))

		queries := t.photos.Sample(10 * step).Vectors
		_, cost, err = quickest(t.network, func() (lshimages.Trapdoor, error) { return t.client.Trapdoor(ctx, queries) })
		if err != nil {
			return err
		}
		figures.trapdoor.Add(line, float64(queries.Len()), milliseconds(cost.Caller))
	}
	return nil
}
