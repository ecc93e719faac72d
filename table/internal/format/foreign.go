package format

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/hushknn/hushknn/table/internal/cell"
)

// ErrEncoding reports text in an encoding that is not read.
var ErrEncoding = errors.New("this is not UTF-8 text; save the file as CSV UTF-8")

const (
	export = "export the table as CSV or Parquet"
	unpack = "unpack it first"
	folder = "give a folder of images, or an image file with its usual extension"
)

// foreignFormats are those that people give in place of a table, by the bytes that they have at some offset.
var foreignFormats = []struct {
	signature    string
	offset       int
	what, remedy string
}{
	{signature: "\xc2\xea\x81\x60\xb3\x14\x11\xcf", offset: 12, what: "a SAS data set", remedy: export},
	{signature: "HEADER RECORD*******LIB", what: "a SAS transport file", remedy: export},
	{signature: "$FL2", what: "an SPSS file", remedy: export},
	{signature: "$FL3", what: "an SPSS file", remedy: export},
	{signature: "<stata_dta>", what: "a Stata file", remedy: export},
	{signature: "X\n\x00\x00", what: "an R data file", remedy: export},
	{signature: "RDX2\n", what: "an R data file", remedy: export},
	{signature: "RDX3\n", what: "an R data file", remedy: export},
	{signature: "MATLAB 5.0", what: "a MATLAB file", remedy: export},
	{signature: "\x89HDF", what: "an HDF5 file", remedy: export},
	{signature: "ARROW1\x00", what: "an Arrow or Feather file", remedy: export},
	{signature: "Obj\x01", what: "an Avro file", remedy: export},
	{signature: "SQLite format 3", what: "a SQLite database", remedy: export},
	{signature: "%PDF-", what: "a PDF document", remedy: export},
	{signature: "<?xml", what: "an XML document", remedy: export},
	{signature: "\xd0\xcf\x11\xe0", what: "an old or password-protected workbook", remedy: "save it as plain xlsx or CSV"},
	{signature: "PK\x03\x04", what: "a zip archive or an xlsx workbook", remedy: "give the table as CSV"},
	{signature: "1AY&SY", offset: 4, what: "a bzip2 archive", remedy: unpack},
	{signature: "\xfd7zXZ", what: "an xz archive", remedy: unpack},
	{signature: "\x28\xb5\x2f\xfd", what: "a Zstandard archive", remedy: unpack},
	{signature: "7z\xbc\xaf", what: "a 7-Zip archive", remedy: unpack},
	{signature: "Rar!\x1a", what: "a RAR archive", remedy: unpack},
	{signature: "ustar\x00", offset: 257, what: "a tar archive", remedy: unpack},
	{signature: "ustar  \x00", offset: 257, what: "a tar archive", remedy: unpack},
	{signature: "DICM\x02\x00", offset: 128, what: "a DICOM object", remedy: folder},
	{signature: "\x89PNG", what: "a PNG image", remedy: folder},
	{signature: "\xff\xd8\xff", what: "a JPEG image", remedy: folder},
}

// foreignTexts are those that have no signature.
var foreignTexts = []struct {
	what  string
	start func() *regexp.Regexp
}{
	{what: "a Weka ARFF file", start: cell.Pattern(`^(?i)(\s*%.*\n)*\s*@relation\s`)},
	{what: "a web page", start: cell.Pattern(`^(?i)\s*<(!doctype|html|table)[\s>]`)},
	{what: "JSON", start: cell.Pattern(`^\s*(\[\s*)?\{\s*"[^"]*"\s*:`)},
}

// CheckText says what a file is, given its start, if it is not delimited text.
func CheckText(start string) error {
	for _, f := range foreignFormats {
		if strings.HasPrefix(start[min(f.offset, len(start)):], f.signature) {
			return fmt.Errorf("this is %s, which cannot be read here; %s", f.what, f.remedy)
		}
	}
	if first := strings.TrimSpace(start); first != "" && strings.Contains("%@<[{", first[:1]) {
		for _, f := range foreignTexts {
			if f.start().MatchString(start) {
				return fmt.Errorf("this is %s, which cannot be read here; %s", f.what, export)
			}
		}
	}
	start = start[:min(len(start), 512)]
	zeros := strings.Count(start, "\x00")
	controls := strings.ContainsFunc(start, func(r rune) bool { return r > 0 && r < '\t' })
	whole := strings.TrimRightFunc(start, func(r rune) bool { return r == utf8.RuneError }) // the last character may be cut
	switch {
	case zeros > len(start)/3 && !controls && !strings.Contains(start, "\x00\x00"): // UTF-16 without its mark
		return ErrEncoding
	case zeros > len(start)/50 || controls && !utf8.ValidString(whole):
		return errors.New("this is binary data, in no format that can be read here; " + export)
	}
	return nil
}
