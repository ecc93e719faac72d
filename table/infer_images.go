package table

import (
	"context"
	"fmt"

	"github.com/hushknn/hushknn/imaging"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
	"github.com/hushknn/hushknn/table/internal/format/images"
	"github.com/hushknn/hushknn/table/internal/person"
	"github.com/hushknn/hushknn/table/internal/sample"
)

// pinImages settles how the images in some folders become vectors.
func pinImages(ctx context.Context, sources []Source, hints Hints) (*ImagePin, error) {
	var settings imaging.Settings
	if hints.Features != "" {
		var err error
		settings, err = imaging.ParseSettings(hints.Features)
		if err != nil {
			return nil, err
		}
	}
	var folders []*images.Folder
	var paths []string
	for _, source := range sources {
		if !source.isImages() {
			return nil, fmt.Errorf("%s is not a folder of images, as %s is", source, sources[0])
		}
		f, err := images.ReadFolder(ctx, source.Path)
		if err != nil {
			return nil, err
		}
		folders = append(folders, f)
		paths = append(paths, f.Paths...)
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s holds no images; to read a table, name its file", sources[0].Path)
	}
	if settings.NeedsSample() {
		// A model holds only figures that three images determine. If it is fitted on
		// one image of each person, those are figures of three people too. With too
		// few people for that, it is fitted on all the images, and Publish refuses it.
		chosen, err := oneImageEach(folders, sources, hints)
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
func oneImageEach(folders []*images.Folder, sources []Source, hints Hints) (paths []string, err error) {
	samples := make([]*sample.Sample, len(folders))
	for i, f := range folders {
		request := sources[i].request(hints.want())
		listing, err := f.Label(request)
		if err != nil {
			return nil, err
		}
		samples[i], err = sample.Take(listing.Describe(), listing.List(), request)
		if err != nil {
			return nil, err
		}
	}
	choice, err := person.Choose(samples, hints.forPerson())
	if err != nil {
		return nil, err
	}
	seen := map[uint64]bool{MissingCategory: true}
	for i, s := range samples {
		column := s.Index.Find(choice.Column)
		err := s.Source.Preview(func(r *format.Row) error {
			code := cell.Code(r.Cell(column), cell.Category)
			if !seen[code] {
				seen[code] = true
				paths = append(paths, folders[i].Paths[r.Position-1])
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}
