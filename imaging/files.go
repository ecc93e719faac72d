package imaging

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hushknn/hushknn/imaging/internal/raster"
	"github.com/hushknn/hushknn/internal/parallel"
)

const (
	maxFileSize = 1 << 30
	// maxPooled is the largest buffer that is kept for another file.
	maxPooled = 64 << 20
	// maxFailures is how many bad files one error names.
	maxFailures = 10
)

var errFileSize = fmt.Errorf("the file is over the limit of %d GiB", maxFileSize>>30)

// eachPicture decodes files on every core, and visits them in no fixed order.
func (d decoder) eachPicture(ctx context.Context, paths []string, visit func(i int, p raster.Picture) error) error {
	failures := make([]error, len(paths))
	var failed atomic.Int64
	parallel.Each(parallel.Cores(), len(paths), func(i int) {
		if ctx.Err() != nil || failed.Load() >= maxFailures {
			return
		}
		failures[i] = d.visitPicture(ctx, paths[i], func(p raster.Picture) error { return visit(i, p) })
		if failures[i] != nil {
			failed.Add(1)
		}
	})
	if err := ctx.Err(); err != nil {
		return err
	}
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	return errors.Join(failures[:min(len(failures), maxFailures)]...)
}

// visitPicture decodes a file once there is memory for it, which is held until visit returns. Its error names the file.
func (d decoder) visitPicture(ctx context.Context, path string, visit func(raster.Picture) error) error {
	err := visitFile(ctx, path, func(data []byte) error {
		memory := pixels.share(ctx)
		defer memory.release()
		p, err := d.decode(data, memory.reserve)
		if err != nil {
			return err
		}
		return visit(p)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// fileBuffers saves allocating a buffer for every file.
var fileBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// visitFile reads a file once there is memory for it. visit must keep no part of data.
func visitFile(ctx context.Context, path string, visit func(data []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err) // the caller names the file
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() > maxFileSize {
		return errFileSize
	}
	size := int(info.Size())
	memory := fileBytes.share(ctx)
	defer memory.release()
	if err := memory.reserve(size); err != nil {
		return err
	}
	buffer := new(bytes.Buffer)
	if size <= maxPooled {
		buffer = fileBuffers.Get().(*bytes.Buffer)
		defer fileBuffers.Put(buffer)
	}
	buffer.Reset()
	buffer.Grow(size + bytes.MinRead)
	if _, err := buffer.ReadFrom(file); err != nil {
		return err
	}
	return visit(buffer.Bytes())
}
