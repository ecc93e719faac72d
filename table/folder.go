package table

import (
	"context"
	"fmt"
)

// pinImages settles how the images in some folders become vectors.
func pinImages(_ context.Context, sources []Source, _ Hints) (*ImagePin, error) {
	return nil, errFolder(sources[0])
}

// openFolder opens a folder of images as a stream of vectors, made as want.images says.
func openFolder(_ context.Context, source Source, _ request) (*stream, error) {
	return nil, errFolder(source)
}

func errFolder(source Source) error {
	return fmt.Errorf("%s is a folder, and this version cannot read images; give a table or a vector file", source.Path)
}
