package vault

import (
	"context"
	"errors"
	"fmt"

	"github.com/hushknn/hushknn/knn"
)

// ClassifyOptions say who votes, and with what weight.
type ClassifyOptions struct {
	SearchOptions
	WeighByDistance bool
	// Approximate finds the voters as a search does, at the vault's recall. Otherwise they are the true nearest.
	Approximate bool
}

// Classify returns for each query the vote of its K nearest labelled rows or, for a regression, their mean.
func (v *Vault) Classify(ctx context.Context, queries *knn.Rows, options ClassifyOptions) ([]string, error) {
	options.Exact = options.Exact || !options.Approximate
	options.Columns = nil // a vote returns no cells
	return read(ctx, v, func(s *snapshot) ([]string, error) {
		if s.schema.Label == "" {
			return nil, refused(errors.New("the vault has no labels to vote with; build it with a label column"))
		}
		found, err := search{snapshot: s, SearchOptions: options.SearchOptions, labelledOnly: true}.run(ctx, queries)
		if err != nil {
			return nil, err
		}
		voteOrder := s.voteOrder()
		answers := make([]string, len(found))
		for q, hits := range found {
			if len(hits) < options.K {
				return nil, refused(fmt.Errorf("k is %d, and the vault has only %d labelled rows", options.K, len(hits)))
			}
			ballot := knn.Ballot{Labels: make([]float64, len(hits))}
			distances := make([]float64, len(hits))
			for i, hit := range hits {
				ballot.Labels[i] = hit.Label
				distances[i] = hit.Distance
				if !s.schema.Regress {
					ballot.Labels[i] = voteOrder[int(hit.Label)]
				}
			}
			if options.WeighByDistance {
				ballot.WeighByDistance(s.space.Metric, distances)
			}
			if s.schema.Regress {
				answers[q] = s.label(ballot.Mean())
			} else {
				answers[q] = s.schema.Classes[ballot.Winner()]
			}
		}
		return answers, nil
	})
}

// voteOrder returns, for each stored label, the index of its class in the schema.
func (s *snapshot) voteOrder() []float64 {
	places := make(map[string]float64, len(s.schema.Classes))
	for i, class := range s.schema.Classes {
		places[class] = float64(i)
	}
	order := make([]float64, len(s.settings.Schema.Classes))
	for stored, class := range s.settings.Schema.Classes {
		place, found := places[class]
		if !found { // it is another spelling of an earlier class
			twin, _ := s.schema.Class(class)
			place = float64(twin)
		}
		order[stored] = place
	}
	return order
}
