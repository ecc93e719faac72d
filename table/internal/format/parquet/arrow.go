package parquet

// Parquet has no type for a duration. Arrow, and so pandas and Polars, store one as a plain
// integer, and give its unit only in a copy of their own schema, which is a FlatBuffer.

import (
	"encoding/base64"
	"encoding/binary"
	"time"

	"github.com/parquet-go/parquet-go"
)

var le = binary.LittleEndian

// The places of fields in Arrow's tables, and the codes of its types, from Message.fbs and Schema.fbs.
const (
	messageHeader = 2
	schemaFields  = 1
	fieldName     = 0
	fieldTypeCode = 2
	fieldType     = 3
	fieldChildren = 5
	durationUnit  = 0

	structCode   = 13
	durationCode = 18
)

var arrowUnits = []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}

// arrowDurations returns the unit of each column of durations, by name.
// A damaged schema gives none, since the file is complete without it.
func arrowDurations(file *parquet.File) map[string]time.Duration {
	encoded, _ := file.Lookup("ARROW:schema")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) == 0 {
		return nil
	}
	s := arrowSchema{units: map[string]time.Duration{}}
	if s.read(data, file.Root()) != nil {
		return nil
	}
	return s.units
}

type arrowSchema struct {
	data  []byte
	units map[string]time.Duration
}

func (s *arrowSchema) read(message []byte, root *parquet.Column) (err error) {
	defer onPanic(&err, errFooter) // an offset that is out of range
	const continuation = 0xffffffff
	if le.Uint32(message) == continuation {
		message = message[4:]
	}
	s.data = message[4:] // after the length
	header := s.follow(s.field(s.follow(0), messageHeader))
	s.readFields(s.field(header, schemaFields), root, "")
	return nil
}

// readFields looks for durations in a vector of fields, which are in the order of the parent's columns.
func (s *arrowSchema) readFields(reference int, parent *parquet.Column, prefix string) {
	vector := s.follow(reference)
	if s.number(vector) != len(parent.Columns()) {
		return
	}
	for i, node := range parent.Columns() {
		field := s.follow(vector + 4 + 4*i)
		name := s.follow(s.field(field, fieldName))
		if string(s.data[name+4:][:s.number(name)]) != node.Name() {
			continue
		}
		switch s.data[s.field(field, fieldTypeCode)] {
		case structCode:
			s.readFields(s.field(field, fieldChildren), node, prefix+node.Name()+".")
		case durationCode:
			unit := time.Millisecond // the default, which is not stored
			if at := s.field(s.follow(s.field(field, fieldType)), durationUnit); at >= 0 {
				unit = arrowUnits[le.Uint16(s.data[at:])]
			}
			s.units[prefix+node.Name()] = unit
		}
	}
}

func (s *arrowSchema) number(at int) int { return int(int32(le.Uint32(s.data[at:]))) }

// follow returns the position to which a reference points.
func (s *arrowSchema) follow(reference int) int { return reference + s.number(reference) }

// field returns the position of one of a table's fields, or -1 if it is absent.
func (s *arrowSchema) field(table, place int) int {
	// A table points back to its layout: the layout's size, the table's size, and an offset for each field.
	layout := s.data[table-s.number(table):]
	entry := 4 + 2*place
	if entry >= int(le.Uint16(layout)) || le.Uint16(layout[entry:]) == 0 {
		return -1
	}
	return table + int(le.Uint16(layout[entry:]))
}
