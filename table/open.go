package table

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/hushknn/hushknn/internal/interrupt"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
	"github.com/hushknn/hushknn/table/internal/format/delimited"
	"github.com/hushknn/hushknn/table/internal/format/images"
	"github.com/hushknn/hushknn/table/internal/format/matrix"
	"github.com/hushknn/hushknn/table/internal/format/parquet"
	"github.com/hushknn/hushknn/table/internal/format/postgres"
	"github.com/hushknn/hushknn/table/internal/format/records"
	"github.com/hushknn/hushknn/table/internal/format/vectors"
	"github.com/hushknn/hushknn/table/internal/format/xlsx"
)

// String names the source for messages and logs. Unlike Path, it never holds a password.
func (s Source) String() string {
	switch {
	case s.Path == "-":
		return "standard input"
	case postgres.IsURL(s.Path):
		return postgres.Name(s.Path)
	}
	return s.Path
}

// isSupplied reports whether the caller supplies the rows or their bytes, so that Path only names them.
func (s Source) isSupplied() bool {
	return s.Input != nil || s.Records != nil || s.Memory != nil || s.Matrix != nil
}

// isImages reports whether the source is a folder of images, or one image.
func (s Source) isImages() bool { return !s.isSupplied() && images.Recognize(s.Path) }

// request returns what the source's format needs to know.
func (s Source) request(want format.Want) format.Request {
	return format.Request{NoHeader: s.NoHeader, Delimiter: s.Delimiter, Decimal: s.Decimal, Sheet: s.Sheet, ID: s.ID, Want: want}
}

// open opens a source, whatever its format. pin is nil unless images are expected.
func open(ctx context.Context, source Source, want format.Want, pin *ImagePin) (format.Table, error) {
	t, err := openFormat(ctx, source, want, pin)
	if err != nil {
		return nil, err
	}
	return source.adapt(t, want)
}

// adapt applies what holds for every format. It closes the table if it fails.
func (s Source) adapt(t format.Table, want format.Want) (format.Table, error) {
	adapted, err := withoutCodes(t, s.Missing)
	if err == nil {
		adapted, err = withTextVectors(adapted, want)
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return adapted, nil
}

// describe returns what a table says of itself, with the order of day and month that the user has given.
func (s Source) describe(t format.Table) (about format.Description, err error) {
	about = t.Describe()
	if s.Dates != "" {
		about.Notation.Dates, err = cell.ParseOrder(s.Dates)
	}
	return about, err
}

func openFormat(ctx context.Context, source Source, want format.Want, pin *ImagePin) (format.Table, error) {
	switch {
	case source.result != nil:
		return source.result.Open(source.request(want))
	case source.Records != nil:
		return records.Open(source.Path, source.Records.Header, source.Records.Next, source.request(want))
	case source.Matrix != nil:
		return matrix.Open(source.Path, matrix.Matrix(*source.Matrix))
	case source.Memory != nil:
		return openMemory(source)
	case source.Input != nil:
		return openBytes(ctx, source.Input, source, want)
	case source.Path == "-":
		// Standard input may be a file that is not at its start, so it is passed as a plain reader.
		return openBytes(ctx, interrupt.NewReader(ctx, os.Stdin), source, want)
	case postgres.IsURL(source.Path):
		return postgres.Open(ctx, source.Path, source.Query, source.request(want))
	case images.Recognize(source.Path):
		return images.Open(ctx, source.Path, pin, source.request(want), source.Progress)
	}
	file, err := interrupt.Open(ctx, source.Path)
	if err != nil {
		return nil, err
	}
	var content io.Reader = file
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		content = interrupt.NewReader(ctx, file)
	}
	t, err := openBytes(ctx, content, source, want)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return fileTable{Table: t, file: file}, nil
}

// A fileTable is a table that closes its file too.
type fileTable struct {
	format.Table
	file *os.File
}

func (t fileTable) Close() error { return errors.Join(t.Table.Close(), t.file.Close()) }

// openBytes goes by a file's first bytes, or by its extension if the format has no signature.
func openBytes(ctx context.Context, r io.Reader, source Source, want format.Want) (format.Table, error) {
	in, err := format.NewInput(r, source.String())
	if err != nil {
		return nil, err
	}
	request := source.request(want)
	switch {
	case vectors.Recognize(in, source.Path):
		openLabels := func(path string) (format.Table, error) {
			labels := source
			labels.Path = path
			labels.Input = nil
			return openFormat(ctx, labels, want, nil)
		}
		return vectors.Open(in, source.Path, request, openLabels)
	case parquet.Recognize(in):
		return parquet.Open(in, request)
	case in.StartsWith(xlsx.Signature):
		return xlsx.Open(in, request)
	}
	return delimited.Open(in, in.Size, in.Name, request)
}
