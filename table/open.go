package table

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// String names the source for messages and logs. Unlike Path, it never holds a password.
func (s Source) String() string {
	switch {
	case s.Path == "-":
		return "standard input"
	case isURL(s.Path) && holdsPassword(s.Path):
		return "the database URL"
	}
	return s.Path
}

// open picks a source's format and opens it.
func open(ctx context.Context, source Source, want request) (*stream, error) {
	switch {
	case source.Input != nil:
		return openFile(ctx, source.Input, source, want)
	case source.Path == "-":
		return openFile(ctx, struct{ io.Reader }{os.Stdin}, source, want) // it may not be at its start
	case isURL(source.Path):
		return openPostgres(ctx, source)
	case isFolder(source.Path):
		return openFolder(ctx, source, want)
	}
	file, err := os.Open(source.Path)
	if err != nil {
		return nil, err
	}
	s, err := openFile(ctx, file, source, want)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	closeFormat := s.close
	s.close = func() (err error) {
		if closeFormat != nil {
			err = closeFormat()
		}
		return errors.Join(err, file.Close())
	}
	return s, nil
}

// openFile goes by a file's first bytes, or by its extension if the format has no signature.
func openFile(ctx context.Context, r io.Reader, source Source, want request) (*stream, error) {
	in := &input{Reader: bufio.NewReaderSize(r, 64<<10), name: source.String()}
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			in.file, in.size = file, info.Size()
		}
	}
	if in.startsWith("\x1f\x8b") {
		if err := in.gunzip(); err != nil {
			return nil, fmt.Errorf("%s: %w", in.name, err)
		}
	}
	_, extension := splitExtension(source.Path)
	switch element, isVecs := vecsElements[extension]; {
	case isVecs, in.startsWith(npySignature):
		openVectors := openNpy
		if isVecs {
			openVectors = element.openVecs
		}
		s, err := openVectors(in)
		if err != nil {
			return nil, err
		}
		return withLabels(ctx, s, source, want)
	case in.startsWith("PAR1\x15"):
		return openParquet(in, want)
	case in.startsWith("PK\x03\x04"):
		return openWorkbook(in, source, want)
	case in.startsWith("\xd0\xcf\x11\xe0"):
		return nil, fmt.Errorf("%s is an old or password-protected workbook; save it as plain xlsx or CSV", in.name)
	}
	return openDelimited(in, in.size, in.name, source, want)
}

// splitExtension splits a path before its extension, which it returns in lower case. It drops a final .gz.
func splitExtension(path string) (stem, extension string) {
	extension = filepath.Ext(path)
	stem = strings.TrimSuffix(path, extension)
	if extension = strings.ToLower(extension); extension == ".gz" {
		return splitExtension(stem)
	}
	return stem, extension
}

// An input is the bytes of a source.
type input struct {
	*bufio.Reader
	name string
	file io.ReaderAt // nil for a pipe or compressed data
	size int64       // without a file, an estimate or 0
}

func (in *input) startsWith(signature string) bool {
	start, _ := in.Peek(len(signature)) // an error comes back on reading
	return string(start) == signature
}

// whole gives random access to the input, none of which may have been read yet.
func (in *input) whole() (*io.SectionReader, error) {
	if in.file == nil {
		data, err := io.ReadAll(in)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", in.name, err)
		}
		in.file, in.size = bytes.NewReader(data), int64(len(data))
	}
	return io.NewSectionReader(in.file, 0, in.size), nil
}

// survive turns a library's panic over a damaged file into an error. Defer it.
func survive(name string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%s is damaged: %v", name, cause)
	}
}
