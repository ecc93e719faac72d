package vectors

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

const npySignature = "\x93NUMPY"

// A header says what a .npy file holds.
type header struct {
	code        string // such as "f4" or "U12"
	bigEndian   bool
	columnMajor bool
	shape       []int
	size        int // of the header itself
}

var (
	errHeader  = errors.New("its header is damaged; save the array again with numpy.save")
	errRecords = errors.New("it holds records with named fields; save a plain array, or a table as CSV or Parquet")
)

// readHeader reads a .npy file up to its first value.
func readHeader(in *format.Input) (header, error) {
	if !in.StartsWith(npySignature) {
		return header{}, errors.New("it is not a NumPy array; save it with numpy.save")
	}
	var start [len(npySignature) + 2]byte
	if _, err := io.ReadFull(in, start[:]); err != nil {
		return header{}, err
	}
	version := start[len(npySignature)]
	if version < 1 || version > 3 {
		return header{}, fmt.Errorf("it is in version %d of the .npy format, and only 1 to 3 can be read", version)
	}
	var length [4]byte
	lengthBytes := length[:]
	if version == 1 {
		lengthBytes = length[:2]
	}
	if _, err := io.ReadFull(in, lengthBytes); err != nil {
		return header{}, err
	}
	if le.Uint32(length[:]) > cell.MaxBytes {
		return header{}, errHeader
	}
	text := make([]byte, le.Uint32(length[:]))
	if _, err := io.ReadFull(in, text); err != nil {
		return header{}, err
	}
	h, err := parseHeader(string(text))
	h.size = len(start) + len(lengthBytes) + len(text)
	return h, err
}

// A header is a Python dictionary. These match its entries once it has no spaces, and only single quotes.
var (
	plainSyntax = strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "", `"`, "'")
	typeEntry   = cell.Pattern(`'descr':u?'([<>|=]?)([^']+)'`)
	orderEntry  = cell.Pattern(`'fortran_order':(True|False)[,}]`)
	shapeEntry  = cell.Pattern(`'shape':\(([^)]*)\)`)
)

// typeAliases are the other spellings of types that NumPy reads, where they mean the same on every machine.
var typeAliases = map[string]string{
	"e": "f2", "f": "f4", "d": "f8", "float16": "f2", "float32": "f4", "float64": "f8",
	"b": "i1", "h": "i2", "i": "i4", "q": "i8", "int8": "i1", "int16": "i2", "int32": "i4", "int64": "i8",
	"B": "u1", "H": "u2", "I": "u4", "Q": "u8", "uint8": "u1", "uint16": "u2", "uint32": "u4", "uint64": "u8",
	"?": "b1", "bool": "b1",
}

func parseHeader(text string) (header, error) {
	text = plainSyntax.Replace(text)
	if strings.Contains(text, "'descr':[") {
		return header{}, errRecords
	}
	kind := typeEntry().FindStringSubmatch(text)
	order := orderEntry().FindStringSubmatch(text)
	shape := shapeEntry().FindStringSubmatch(text)
	if kind == nil || order == nil || shape == nil {
		return header{}, errHeader
	}
	if shape[1] == "" {
		return header{}, errors.New("it holds a single value; it needs a row for each vector")
	}
	h := header{code: cmp.Or(typeAliases[kind[2]], kind[2]), bigEndian: kind[1] == ">", columnMajor: order[1] == "True"}
	for digits := range strings.SplitSeq(strings.TrimSuffix(shape[1], ","), ",") {
		length, err := strconv.Atoi(strings.TrimSuffix(digits, "L")) // Python 2 wrote 3L
		if err != nil || length < 0 {
			return header{}, errHeader
		}
		h.shape = append(h.shape, length)
	}
	return h, nil
}

// otherTypes names the types that are not elements, by the first letter of their codes.
var otherTypes = map[byte]string{
	'f': "extended-precision floats", 'c': "complex numbers", 'M': "dates", 'm': "durations",
	'O': "Python objects", 'S': "text", 'U': "text", 'V': "raw bytes",
}

// typeName says, for a message, what the values are if they are not elements.
func (h header) typeName() string {
	name, known := otherTypes[h.code[0]]
	if !known {
		name = "values"
	}
	return fmt.Sprintf("%s of type %s", name, cell.Quote(h.code))
}

// shapeName writes the shape as NumPy does.
func (h header) shapeName() string {
	lengths := make([]string, len(h.shape))
	for i, length := range h.shape {
		lengths[i] = strconv.Itoa(length)
	}
	return "(" + strings.Join(lengths, ", ") + ")"
}
