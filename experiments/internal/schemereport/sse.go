package schemereport

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/hushknn/hushknn/experiments/internal/remote"
	"github.com/hushknn/hushknn/experiments/internal/schemes"
	"github.com/hushknn/hushknn/experiments/internal/ssexray"
	"github.com/hushknn/hushknn/table"
)

// sseK is how many neighbours vote.
const sseK = 15

// sseFeatures are the rows of the paper's Table 1, with its figures. Those with scores are in its Table 2.
var sseFeatures = []struct {
	name, features    string
	numbers, accuracy string
	scores            []float64 // F1, average precision and AUC
}{
	{name: "HOG, 224 pixels", features: "xray,paper,side=224", numbers: "120000", accuracy: "98.0%"},
	{name: "Haar 1 + HOG, 112 pixels", features: "xray,paper,side=112", numbers: "90000", accuracy: "96.0%"},
	{name: "Haar 2 + HOG, 56 pixels", features: "xray,paper,side=56", numbers: "34596", accuracy: "95.0%"},
	{name: "Haar 3 + HOG, 28 pixels", features: "xray,paper,side=28", numbers: absent, accuracy: absent},
	{
		name:     "HOG, 128 pixels",
		features: "xray,paper",
		numbers:  absent,
		accuracy: absent,
		scores:   []float64{0.836, 0.924, 0.927},
	},
	{
		name:     "+ Gaussian projection",
		features: "xray,paper,projection=gaussian",
		numbers:  "10",
		accuracy: "86.0%",
		scores:   []float64{0.823, 0.861, 0.871},
	},
	{
		name:     "+ sparse projection",
		features: "xray,paper,projection=sparse",
		numbers:  "10",
		accuracy: "86.0%",
		scores:   []float64{0.823, 0.861, 0.871},
	},
	{
		name:     "+ hybrid",
		features: schemes.SSEXRay.Features,
		numbers:  "10",
		accuracy: "93.7%",
		scores:   []float64{0.847, 0.906, 0.877},
	},
}

func (s *study) sseXRay(ctx context.Context) error {
	s.Heading("sse-xray: Getzi's Tables 1 and 2")
	s.Textf("The paper scores a random forest on 5,200 NIH images of 1,024 pixels. Here the %d nearest neighbours vote, on Kermany's "+
		"images at 224 pixels, in their published split. So the published columns are for orientation only. Three Haar levels "+
		"leave 28 pixels of these images but 128 of the paper's, so the projections and Table 2 start from 128.", sseK)
	s.Textf("Table 1, the features, searched in the clear. Times are for all the images, and include fitting the scaling.")
	first := s.Table("Features", "Numbers", "Extraction, s", "Accuracy", "Published numbers", "Published accuracy")
	s.Textf("Table 2, scores for pneumonia: searching all images in the clear, and the nearest cluster at the host.")
	second := s.Table("Features", "Search", "F1", "Average precision", "ROC AUC", "Recall of neighbours")
	score := func(x float64) string { return fmt.Sprintf("%.3f", x) }
	row := func(name, search string, scores []float64, recall string) {
		second.Row(append(cells(scores, score, name, search), recall)...)
	}

	var hybrid *schemes.Data
	for _, paper := range sseFeatures {
		s.Progress("sse-xray with " + paper.features)
		start := time.Now()
		train, test, err := s.chests(ctx, paper.features)
		if err != nil {
			return err
		}
		extraction := time.Since(start)
		if paper.features == schemes.SSEXRay.Features {
			hybrid = train
		}
		plain, err := train.Vectors.Nearest(test.Vectors, sseK)
		if err != nil {
			return err
		}
		exact := diagnose(plain, train.Classes(), test.Classes())
		first.Row(paper.name, train.Vectors.Width, seconds(extraction), percent(exact.accuracy), paper.numbers, paper.accuracy)
		if paper.scores == nil {
			continue
		}
		found, err := searchSSE(ctx, train.Set, test)
		if err != nil {
			return err
		}
		hosted := diagnose(found, train.Classes(), test.Classes())
		row(paper.name, "plaintext", exact.scores(), percent(1))
		row("", "encrypted", hosted.scores(), percent(recall(train.Vectors, test.Vectors, found, plain, sseK)))
		row("", "published", paper.scores, absent)
	}
	return s.sseUpdates(ctx, hybrid)
}

func searchSSE(ctx context.Context, train, test schemes.Set) ([][]int, error) {
	return onNetwork(func(network *remote.Network) ([][]int, error) {
		_, client, err := ssexray.Outsource(ctx, network, train.Vectors, nil)
		if err != nil {
			return nil, err
		}
		return client.Search(ctx, test.Vectors, sseK)
	})
}

// sseUpdates takes some DICOM files through every operation.
func (s *study) sseUpdates(ctx context.Context, train *schemes.Data) error {
	dicom, _, err := train.ReadQueries(ctx, table.Source{Path: filepath.Join(s.Data, "cxr-dicom")})
	if err != nil {
		return err
	}
	network, err := remote.Start()
	if err != nil {
		return err
	}
	defer network.Close()

	var owner *ssexray.Owner
	var client *ssexray.Client
	var ids []int // of the DICOM files
	matches := func(wanted bool) (c count, err error) {
		found, err := client.Match(ctx, dicom.Vectors)
		for i := range found {
			c.add(slices.Contains(found[i], ids[i]) == wanted)
		}
		return c, err
	}
	steps := []struct {
		name string
		do   func() (any, error)
	}{
		{name: "Owner: outsource the training images", do: func() (_ any, err error) {
			owner, client, err = ssexray.Outsource(ctx, network, train.Vectors, train.Records)
			return train.Len(), err
		}},
		{name: "Owner: add DICOM files", do: func() (_ any, err error) {
			ids, err = owner.Add(ctx, dicom.Vectors, dicom.Records)
			return len(ids), err
		}},
		{name: "Client: exact-match tokens find them", do: func() (any, error) { return matches(true) }},
		{name: "Client: they come back byte for byte", do: func() (any, error) { return intact(ctx, client.Client, ids, dicom.Records) }},
		{name: "Owner: remove them", do: func() (any, error) { return len(ids), owner.Remove(ctx, ids) }},
		{name: "Client: tokens no longer find them", do: func() (any, error) { return matches(false) }},
	}
	s.Textf("Exact matches, updates and files, with the hybrid features. Times are in milliseconds.")
	t := s.Table("Step", "Images", "Owner or client", "Host", "Link", "Bytes")
	for _, step := range steps {
		outcome, cost, err := remote.Measure(network, step.do)
		if err != nil {
			return err
		}
		t.Row(step.name, outcome, figure(milliseconds(cost.Caller)), figure(milliseconds(cost.Host)), figure(milliseconds(cost.Link)),
			cost.Sent+cost.Received)
	}
	return nil
}
