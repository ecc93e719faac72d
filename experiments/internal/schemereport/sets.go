package schemereport

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hushknn/hushknn/experiments/internal/schemes"
	"github.com/hushknn/hushknn/table"
)

// A uciSet is a table from the UCI repository, as it is published.
type uciSet struct {
	name, path   string
	hints        table.Hints
	header       bool
	standardized bool
}

var (
	iris  = uciSet{name: "Iris", path: "iris/iris.data", hints: table.Hints{Label: "5"}}
	wine  = uciSet{name: "Wine", path: "wine/wine.data", hints: table.Hints{Label: "1"}}
	wall  = uciSet{name: "Wall-following", path: "wall-following/sensor_readings_24.data", hints: table.Hints{Label: "25"}}
	heart = uciSet{
		name:  "Heart",
		path:  "heart/processed.cleveland.data",
		hints: table.Hints{Label: "14", Numbers: []string{"2", "6", "9"}},
	}
	climate = uciSet{
		name:   "Climate",
		path:   "climate/pop_failures.dat",
		hints:  table.Hints{Label: "outcome", Ignore: []string{"Study", "Run"}},
		header: true,
	}
	skin  = uciSet{name: "Skin", path: "skin/Skin_NonSkin.txt", hints: table.Hints{Label: "4"}}
	adult = uciSet{name: "Adult", path: "adult/adult.data", hints: table.Hints{Label: "15", Ignore: []string{"3"}}, standardized: true}
)

// table reads a set's complete rows.
func (s *study) table(ctx context.Context, set uciSet) (schemes.Set, error) {
	path := filepath.Join(s.Data, set.path)
	text, err := os.ReadFile(path)
	if err != nil {
		return schemes.Set{}, err
	}
	lines := slices.DeleteFunc(slices.Collect(bytes.Lines(text)), func(line []byte) bool { return bytes.Contains(line, []byte("?")) })
	source := table.Source{Path: path, Input: bytes.NewReader(bytes.Join(lines, nil)), NoHeader: !set.header}
	data, err := schemes.Read(ctx, source, set.hints, set.standardized)
	if err != nil {
		return schemes.Set{}, err
	}
	return data.Sample(s.size(data.Len(), 10_000)), nil
}

// images reads a folder that has a class for each image.
func (s *study) images(ctx context.Context, folder, features string) (*schemes.Data, error) {
	source := table.Source{Path: filepath.Join(s.Data, folder)}
	if _, err := os.Stat(source.Path); err != nil {
		return nil, err
	}
	data, err := schemes.Read(ctx, source, table.Hints{Features: features}, false)
	if err == nil && len(data.Schema.Classes) < 2 {
		err = fmt.Errorf("%s needs a labels.csv or a sub-folder for each class", source)
	}
	return data, err
}

// corel reads the photos, once.
func (s *study) corel(ctx context.Context) (_ schemes.Set, err error) {
	if s.photos == nil {
		s.photos, err = s.images(ctx, "corel1000", schemes.LSHImages.Features)
		if err != nil {
			return schemes.Set{}, err
		}
	}
	return s.photos.Set, nil
}

// chests reads the X-rays, in their published split. Class 1 is pneumonia.
func (s *study) chests(ctx context.Context, features string) (train *schemes.Data, test schemes.Set, err error) {
	train, err = s.images(ctx, "cxr-kermany/train", features)
	if err != nil {
		return nil, test, err
	}
	test, _, err = train.ReadQueries(ctx, table.Source{Path: filepath.Join(s.Data, "cxr-kermany/test")})
	return train, test, err
}

// withoutFiles returns a set whose records are captions alone.
func withoutFiles(set schemes.Set) schemes.Set {
	set.Records = slices.Clone(set.Records)
	for i := range set.Records {
		set.Records[i].Path = ""
	}
	return set
}
