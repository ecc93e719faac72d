package table

import (
	"context"
	"fmt"

	"github.com/hushknn/hushknn/imaging"
)

// pinImages settles how the images in some folders become vectors.
func pinImages(ctx context.Context, sources []Source, hints Hints, want request) (*ImagePin, error) {
	var settings imaging.Settings
	if hints.Features != "" {
		var err error
		settings, err = imaging.ParseSettings(hints.Features)
		if err != nil {
			return nil, err
		}
	}
	var folders []*folder
	var paths []string
	for _, source := range sources {
		if !isFolder(source.Path) {
			return nil, fmt.Errorf("%s is not a folder of images, as %s is", source.Path, sources[0].Path)
		}
		f, err := listFolder(ctx, source.Path)
		if err != nil {
			return nil, err
		}
		folders = append(folders, f)
		paths = append(paths, f.paths...)
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s holds no images; to read a table, name its file", sources[0].Path)
	}
	if settings.NeedsSample() {
		// Whatever three images determine, three people then do. With too few
		// people for that, Publish refuses the pin.
		chosen, err := oneImageEach(folders, sources, hints, want)
		if err != nil {
			return nil, err
		}
		if len(chosen) >= imaging.MinSample {
			paths = chosen
		}
	}
	return imaging.Fit(ctx, settings, paths)
}

// oneImageEach returns the first image of each person. It returns none if no column identifies people.
func oneImageEach(folders []*folder, sources []Source, hints Hints, want request) (paths []string, err error) {
	samples := make([]sample, len(folders))
	for i, f := range folders {
		if err := f.label(sources[i], want); err != nil {
			return nil, err
		}
		samples[i] = sample{source: sources[i], stream: f.describe(sources[i], want)}
		if err := samples[i].look(want); err != nil {
			return nil, err
		}
	}
	person, err := choosePerson(samples, hints)
	if err != nil {
		return nil, err
	}
	seen := map[uint64]bool{MissingCategory: true}
	for i, f := range folders {
		column := samples[i].position(Fold(person.column))
		for image, path := range f.paths {
			code := categoryCode(row{cells: f.cells(image)}.cell(column), Category)
			if !seen[code] {
				seen[code] = true
				paths = append(paths, path)
			}
		}
	}
	return paths, nil
}
