package imagescore

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/imaging"
	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/table"
)

// source is a folder, read with a progress bar.
func source(dir string) table.Source {
	return table.Source{Path: dir, Progress: command.FolderProgress(dir)}
}

func infer(ctx context.Context, dir, features string) (*table.Inference, error) {
	return table.Infer(ctx, []table.Source{source(dir)}, table.Hints{Features: features})
}

// Corel adds each set's precision at 10 on Corel-1000, whose files are numbered.
// Settings were chosen on the even numbers, and codebooks are fitted on them.
func Corel(ctx context.Context, r *report.Report, dir string) error {
	in, err := infer(ctx, dir, "")
	if err != nil {
		return err
	}
	images := in.Tables[0]
	if images.Labels == nil {
		return fmt.Errorf("%s needs a labels.csv or a sub-folder for each class", dir)
	}
	var all, even []string
	odd := make([]float64, len(images.IDs)) // as weights
	for i, id := range images.IDs {
		number, err := strconv.Atoi(strings.TrimSuffix(path.Base(id), path.Ext(id)))
		if err != nil {
			return fmt.Errorf("%s in %s is not named by its number", id, dir)
		}
		all = append(all, filepath.Join(dir, id))
		odd[i] = float64(number % 2)
		if odd[i] == 0 {
			even = append(even, all[i])
		}
	}

	r.Heading("Photos: precision at 10")
	r.Textf("Each query is searched among the other %d images. Settings and codebook come from the even-numbered images; "+
		"the odd-numbered are held out. The published figure for Harris and SURF is 54.3%%.", len(all)-1)
	results := r.Table("Features", "Numbers", "Held-out queries", "All queries")
	for _, features := range []string{"photo", "harris-surf", "xray"} {
		extractor, err := fit(ctx, features, even)
		if err != nil {
			return err
		}
		rows, err := extractor.Files(ctx, all)
		if err != nil {
			return err
		}
		precisions, err := Precisions(rows, images.Labels, 10)
		if err != nil {
			return err
		}
		results.Row(features, extractor.Width(), percent(stat.Mean(precisions, odd)), percent(stat.Mean(precisions, nil)))
	}
	return nil
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func fit(ctx context.Context, features string, sample []string) (*imaging.Extractor, error) {
	settings, err := imaging.ParseSettings(features)
	if err != nil {
		return nil, err
	}
	pin, err := imaging.Fit(ctx, settings, sample)
	if err != nil {
		return nil, err
	}
	return imaging.NewExtractor(pin)
}

// Chest adds each setting's ROC AUC on a folder that holds train and test,
// each with a sub-folder for each of two classes.
func Chest(ctx context.Context, r *report.Report, dir string) error {
	const k = 15
	r.Heading("Chest X-rays: ROC AUC")
	r.Textf("A test image's score is the share of its %d nearest training images that show the second class. "+
		"The published figure, for the hybrid and on other images, is 0.877.", k)
	results := r.Table("Features", "Numbers", "AUC")
	for _, features := range []string{
		"xray", "xray,dimensions=64", "xray,dimensions=10", "xray,hybrid",
		"xray,paper", "xray,paper,projection=gaussian", "xray,paper,projection=sparse", "xray,paper,hybrid",
		"photo",
	} {
		in, err := infer(ctx, filepath.Join(dir, "train"), features)
		if err != nil {
			return err
		}
		if len(in.Schema.Classes) != 2 {
			return fmt.Errorf("%s needs two classes, not %d", dir, len(in.Schema.Classes))
		}
		test, _, err := table.Load(ctx, source(filepath.Join(dir, "test")), in.Schema)
		if err != nil {
			return err
		}
		auc, err := AUC(in.Tables[0].Rows, in.Tables[0].Labels, test.Rows, test.Labels, k)
		if err != nil {
			return err
		}
		results.Row(features, in.Schema.Dimensions, fmt.Sprintf("%.3f", auc))
	}
	return nil
}
