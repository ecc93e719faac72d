package parquet

import (
	"errors"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/hushknn/hushknn/table/internal/format"
)

// The magic numbers with which a file starts and ends.
const (
	plainMagic     = "PAR1"
	encryptedMagic = "PARE"
)

// These stand in for the errors of parquet-go, which speak of its own types.
var (
	errEnd       = errors.New("the Parquet file is cut short, or was never finished; copy or export it again")
	errFooter    = errors.New("the Parquet file's description of its columns is damaged; copy or export it again")
	errPage      = errors.New("a page of the file is damaged; copy or export it again")
	errEncrypted = errors.New("the Parquet file is encrypted; save it without encryption")
)

// Recognize reports whether the input is a Parquet file. Text may start with the same letters, so it looks at
// what follows them: the first byte of a page header, or the length of an encrypted one.
func Recognize(in *format.Input) bool {
	if in.StartsWith(plainMagic+"\x15") || in.StartsWith(encryptedMagic+"\x15") {
		return true
	}
	start, _ := in.Peek(8) // an error comes back on reading
	return (in.StartsWith(plainMagic) || in.StartsWith(encryptedMagic)) && strings.HasSuffix(string(start), "\x00\x00")
}

// openFile reads the footer, which describes the rest of the file.
func openFile(data *io.SectionReader) (_ *parquet.File, err error) {
	defer onPanic(&err, errFooter)
	magic := make([]byte, len(plainMagic))
	if _, err := data.ReadAt(magic, data.Size()-int64(len(magic))); err != nil {
		return nil, err
	}
	if string(magic) == encryptedMagic {
		return nil, errEncrypted
	}
	if string(magic) != plainMagic {
		return nil, errEnd
	}
	file, err := parquet.OpenFile(data, data.Size(),
		parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.FileCompressionCodecs(codecs()...))
	switch {
	case err != nil && strings.Contains(err.Error(), "DecryptionConfig"): // parquet-go has no type for this error
		return nil, errEncrypted
	case err != nil:
		return nil, errFooter
	case len(file.Schema().Columns()) > format.MaxColumns:
		return nil, format.ErrTooWide
	}
	return file, nil
}

// onPanic turns a panic of parquet-go over a damaged file into an error. It must be deferred.
func onPanic(err *error, damaged error) {
	if recover() != nil {
		*err = damaged
	}
}
