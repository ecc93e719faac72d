package vectors

import (
	"context"
	"errors"
	"io"
	"math"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/hushknn/hushknn/internal/offheap"
	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table/internal/format"
	"github.com/hushknn/hushknn/table/internal/kernel"
)

// A file reads vectors straight into the memory in which they will stay.
type file struct {
	*table
	content io.ReaderAt
	start   int64 // of the first vector
	prefix  int   // the bytes before each vector, which hold its length
}

var _ format.VectorFile = (*file)(nil)

// useFile makes a table of so many vectors leave them to a [format.VectorFile], and reports whether it could. That
// takes a plain file of exactly the right size, so no header can claim more memory than its file would fill.
func (t *table) useFile(in *format.Input, rows int, start int64, prefix int) bool {
	f := &file{table: t, content: in.File(), start: start, prefix: prefix}
	size := in.Size - start
	stride := int64(f.stride())
	if f.content == nil || t.element.load == nil || cpu.IsBigEndian || size%stride != 0 || size/stride != int64(rows) {
		return false
	}
	t.about.Vector.File = f
	t.rows = rows
	done := 0
	t.next = func(format.Allocator) (format.Block, error) {
		if done == rows {
			return nil, io.EOF
		}
		first := done + 1
		done = min(rows, done+format.BlockRows(f.width()))
		return positions(first, done), nil
	}
	return true
}

// positions returns a block of rows that have nothing else.
func positions(first, last int) format.Block {
	return func(_ []bool, visit func(*format.Row) error) error {
		for r := (&format.Row{Position: first}); r.Position <= last; r.Position++ {
			if err := visit(r); err != nil {
				return err
			}
		}
		return nil
	}
}

func (f *file) Len() int    { return f.rows }
func (f *file) width() int  { return f.about.Vector.Dimensions }
func (f *file) stride() int { return f.prefix + f.width()*f.element.size }

func (f *file) Read(ctx context.Context, first, count int, tallies []kernel.Tally) (*knn.Rows, error) {
	return f.element.load(ctx, run{file: f, first: first, count: count, tallies: tallies})
}

// A run is the vectors that one call of Read asks for.
type run struct {
	*file
	first, count int
	tallies      []kernel.Tally
}

// A reader fills into with whole vectors, from number first on. Only one goroutine may use it.
type reader[T any] func(first int, into []T) error

// errTooNarrow says that a reader met a number which its type cannot hold.
var errTooNarrow = errors.New("the type is too narrow")

func loadBytes(ctx context.Context, r run) (*knn.Rows, error) { return load(ctx, r, asStored[uint8]) }

func loadFloat16s(ctx context.Context, r run) (*knn.Rows, error) {
	return loadFloats(ctx, r, func(f *file) reader[float32] {
		return converted(asStored[uint16](f), func(to []float32, from []uint16) bool {
			kernel.WidenFloat16s(to, from)
			return true
		})
	})
}

func loadFloat32s(ctx context.Context, r run) (*knn.Rows, error) {
	return loadFloats(ctx, r, asStored[float32])
}

func loadFloat64s(ctx context.Context, r run) (*knn.Rows, error) {
	rows, err := loadFloats(ctx, r, func(f *file) reader[float32] { return converted(asStored[float64](f), toFloat32s) })
	if errors.Is(err, errTooNarrow) {
		return load(ctx, r, asStored[float64])
	}
	return rows, err
}

// loadFloats is [load] for vectors that may turn out to fit bytes.
func loadFloats(ctx context.Context, r run, open func(*file) reader[float32]) (*knn.Rows, error) {
	rows, err := load(ctx, r, func(f *file) reader[uint8] { return converted(open(f), toBytes) })
	if errors.Is(err, errTooNarrow) {
		return load(ctx, r, open)
	}
	return rows, err
}

const (
	pieceBytes = 64 << 10  // of the file are read at a time, which stay in the cache while they are converted
	shareBytes = 512 << 10 // are worth a goroutine
)

// load reads a run as numbers of one type, with a reader for each goroutine.
func load[T knn.Number](ctx context.Context, r run, open func(*file) reader[T]) (*knn.Rows, error) {
	width := r.width()
	// The first vector nearly always shows whether the type is too narrow, before any room is made.
	if err := open(r.file)(r.first, make([]T, width)); err != nil {
		return nil, err
	}
	numbers := make([]T, r.count*width)
	offheap.PreferLargePages(bytesOf(numbers))
	shares := min(parallel.Cores(), 1+r.count*r.stride()/(2*shareBytes))
	pieceRows := max(1, pieceBytes/r.stride())
	err := parallel.All(shares, func(i int) error {
		read := open(r.file)
		end := r.count * (i + 1) / shares
		for at := r.count * i / shares; at < end; at += pieceRows {
			if err := read(r.first+at, numbers[at*width:min(at+pieceRows, end)*width]); err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if r.tallies != nil {
		kernel.TallyVectors(r.tallies, numbers, shares)
	}
	return knn.RowsOf(width, numbers), nil
}

// asStored returns a reader of the numbers as the file has them.
func asStored[T knn.Number | uint16](f *file) reader[T] {
	if f.prefix == 0 {
		return func(first int, into []T) error { return f.readAt(first, bytesOf(into)) }
	}
	stride := f.stride()
	var room []byte
	return func(first int, into []T) error {
		room = withLength(room, len(into)/f.width()*stride)
		if err := f.readAt(first, room); err != nil {
			return err
		}
		to := bytesOf(into)
		for at := 0; at < len(room); at += stride {
			if length := le.Uint32(room[at:]); int(length) != f.width() {
				return f.lengthError(first+at/stride+1, length)
			}
			to = to[copy(to, room[at+f.prefix:at+stride]):]
		}
		return nil
	}
}

// readAt fills data from the start of vector number first.
func (f *file) readAt(first int, data []byte) error {
	if _, err := f.content.ReadAt(data, f.start+int64(first)*int64(f.stride())); err != nil {
		return format.ReadError(f.about.Name, err)
	}
	return nil
}

// converted returns a reader of another type. convert reports whether it lost nothing.
func converted[To, From any](read reader[From], convert func([]To, []From) bool) reader[To] {
	var room []From
	return func(first int, into []To) error {
		room = withLength(room, len(into))
		if err := read(first, room); err != nil {
			return err
		}
		if !convert(into, room) {
			return errTooNarrow
		}
		return nil
	}
}

func toFloat32s(to []float32, from []float64) bool {
	to = to[:len(from)]
	var changed uint64
	for i, x := range from {
		narrow := float32(x)
		to[i] = narrow
		changed |= math.Float64bits(float64(narrow)) ^ math.Float64bits(from[i])
	}
	return changed == 0
}

// toBytes compares bits, since −0 equals 0 and a byte would lose its sign.
func toBytes(to []uint8, from []float32) bool {
	to = to[:len(from)]
	var changed uint32
	for i, x := range from {
		b := uint8(int32(x))
		to[i] = b
		changed |= bitsOfByte[b] ^ math.Float32bits(from[i])
	}
	return changed == 0
}

var bitsOfByte = func() (bits [256]uint32) {
	for b := range bits {
		bits[b] = math.Float32bits(float32(b))
	}
	return bits
}()

// withLength returns room for n values, which is s if that is large enough.
func withLength[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}

// bytesOf returns the memory of s.
func bytesOf[T knn.Number | uint16](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(T(0))))
}
