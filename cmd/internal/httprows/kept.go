package httprows

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

var errTooManyCells = httpserver.TooLarge.Errorf("the body's rows times its columns are over %d; split it", MaxValues)

// ReadKept returns the rows of a request as a source in [table.Memory], with the cells that are no features too. Its
// errors are all [httpserver.Failure]s.
func (l *Layout) ReadKept(in *Request, limit int) (source table.Source, err error) {
	source = in.Source
	if in.BodyType == httpserver.TypeJSON {
		source.Decimal = ""
		source.Memory, err = l.keepJSON(in.Body, limit)
	} else {
		source.Memory, source.Decimal, err = l.keepFile(in, limit)
	}
	if err != nil {
		return source, httpserver.BadRows.Wrap(err)
	}
	return source, nil
}

func (l *Layout) keepFile(in *Request, limit int) (kept *table.Memory, decimal string, err error) {
	source := in.Source
	source.KeepCells = true
	reader, err := in.open(source, l.schema, table.Kept)
	if err != nil {
		return nil, "", err
	}
	defer reader.Close()
	// Even a short line is kept with a cell for every column, and the reader works ahead. Lines only bound the rows, since
	// cells may have line ends in them, so this allows twice as many.
	lines := bytes.Count(in.Body, []byte("\n")) + bytes.Count(in.Body, []byte("\r")) - bytes.Count(in.Body, []byte("\r\n"))
	if lines*len(reader.Header()) > 2*MaxValues {
		return nil, "", errTooManyCells
	}
	batch, err := readBatch(reader, l.schema, limit)
	if err != nil {
		return nil, "", err
	}
	if batch.Rows.Len() > limit {
		return nil, "", l.rules.TooManyRows(limit)
	}
	report := reader.Report()
	kept = &table.Memory{Header: reader.Header(), Cells: batch.Records, Element: report.Element}
	if report.Element != "" {
		kept.Vectors = batch.Rows
	}
	return kept, report.Decimal, nil
}

// A keeper gathers all the members of a JSON body's rows. Each name makes a column when it first comes.
type keeper struct {
	rowReader
	kept   table.Memory
	byName map[string]int // a place in kept.Header
	vector []float64      // of the row being read
}

func (l *Layout) keepJSON(body []byte, limit int) (*table.Memory, error) {
	doc, err := parseBody(body)
	if err != nil {
		return nil, err
	}
	k := &keeper{rowReader: rowReader{Layout: l, idName: defaultID}, byName: map[string]int{}}
	if l.schema.Dimensions > 0 {
		k.kept.Vectors = knn.NewRows(l.schema.Width())
		k.kept.Element = "float32"
	}
	rows, err := k.rowsIn(doc)
	if err != nil {
		return nil, err
	}
	for row := range rows {
		if len(k.kept.Cells) == limit {
			return nil, l.rules.TooManyRows(limit)
		}
		if err := k.keepRow(row); err != nil {
			return nil, fmt.Errorf("%s, row %d: %w", BodyName, len(k.kept.Cells)+1, err)
		}
		if len(k.kept.Cells)*len(k.kept.Header) > MaxValues {
			return nil, errTooManyCells
		}
	}
	return &k.kept, nil
}

func (k *keeper) keepRow(row value) (err error) {
	k.record = make([]string, len(k.kept.Header))
	k.given = append(k.given[:0], make([]bool, len(k.record))...)
	k.vector = k.vector[:0]
	names := k.columns
	if names == nil {
		names = k.header
	}
	switch {
	case row.kind() == '{':
		err = eachMember(row, k.keep)
	case row.kind() != '[':
		err = errNoRow
	case k.schema.Dimensions > 0:
		err = k.keepVector(row)
	default:
		err = eachOf(row, len(names), func(i int, v value) error { return k.keep(names[i], v) })
	}
	if err != nil {
		return err
	}
	if err := k.checkFeatures(); err != nil {
		return err
	}
	k.kept.Cells = append(k.kept.Cells, k.record)
	if k.kept.Vectors != nil {
		k.kept.Vectors.Append(k.vector, nil)
	}
	return nil
}

// checkFeatures is checkComplete for a row that is kept.
func (k *keeper) checkFeatures() error {
	if len(k.vector) < k.schema.Dimensions {
		return k.absentError(0)
	}
	present := make([]bool, len(k.schema.Columns))
	for place, name := range k.kept.Header {
		if feature, isFeature := k.featureOf(name); isFeature && k.given[place] {
			present[feature] = true
		}
	}
	if absent := slices.Index(present, false); absent >= 0 {
		return k.absentError(absent)
	}
	return nil
}

func (k *keeper) keep(name string, v value) error {
	if name == vectorMember && k.schema.Dimensions > 0 {
		return k.keepVector(v)
	}
	place, err := k.columnFor(name)
	switch {
	case err != nil:
		return err
	case k.given[place]:
		return fmt.Errorf("it has %.40q twice", name)
	case !v.isScalar():
		return fmt.Errorf("its %.40q is an array or an object; a cell is a string, a number, a boolean or null", name)
	}
	k.record[place] = v.cell().Text
	k.given[place] = true
	return nil
}

func (k *keeper) columnFor(name string) (place int, err error) {
	place, known := k.byName[name]
	if known {
		return place, nil
	}
	place = len(k.kept.Header)
	if place == table.MaxColumns {
		return 0, errTooWide
	}
	if strings.TrimSpace(name) == "" {
		return 0, errors.New("one of its values has no name; give it one")
	}
	k.byName[name] = place
	k.kept.Header = append(k.kept.Header, strings.Clone(name))
	k.record = append(k.record, "")
	k.given = append(k.given, false)
	return place, k.checkIgnored(k.key(name))
}

func (k *keeper) keepVector(v value) error {
	switch {
	case len(k.vector) > 0:
		return fmt.Errorf("it has %q twice", vectorMember)
	case v.kind() == '"':
		return k.keepPacked(v.cell().Text)
	}
	return eachOf(v, k.schema.Dimensions, func(i int, element value) error {
		x, err := strconv.ParseFloat(string(element), 64)
		if err != nil {
			return fmt.Errorf("dimension %d is %.40s, and must be a finite number", i+1, element)
		}
		if float64(float32(x)) != x {
			k.kept.Element = "float64"
		}
		k.vector = append(k.vector, x)
		return nil
	})
}

// keepPacked takes a vector of little-endian float32 in base64.
func (k *keeper) keepPacked(text string) error {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(data) != 4*k.schema.Dimensions {
		return fmt.Errorf("its %q is a string, but not %d float32 in base64", vectorMember, k.schema.Dimensions)
	}
	for number := range slices.Chunk(data, 4) {
		k.vector = append(k.vector, float64(math.Float32frombits(binary.LittleEndian.Uint32(number))))
	}
	return nil
}
