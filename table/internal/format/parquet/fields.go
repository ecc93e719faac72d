package parquet

import (
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	metadata "github.com/parquet-go/parquet-go/format"
)

// A field is what a user would call a column: a value, a list or a map. A struct is not one, but its members are.
type field struct {
	name   string  // with those of the structs around it, joined by points
	top    string  // the name of the outermost struct, or else its own
	holds  string  // what it holds, for messages, if that cannot be a cell
	column *column // nil unless it holds cells or lists of floats
}

// A schema is a file's tree of columns, with what parquet-go does not tell of them.
type schema struct {
	elements  map[*parquet.Column]metadata.SchemaElement
	durations map[string]time.Duration
}

// fieldsOf lists a file's fields, in order.
func fieldsOf(file *parquet.File) []field {
	s := schema{elements: map[*parquet.Column]metadata.SchemaElement{}, durations: arrowDurations(file)}
	s.index(file.Root(), file.Metadata().Schema)
	return s.members(file.Root())
}

// index pairs a tree of columns with its elements, which are listed depth first. It returns those that follow.
func (s schema) index(node *parquet.Column, elements []metadata.SchemaElement) []metadata.SchemaElement {
	s.elements[node] = elements[0]
	elements = elements[1:]
	for _, child := range node.Columns() {
		elements = s.index(child, elements)
	}
	return elements
}

// members returns the fields of a struct.
func (s schema) members(parent *parquet.Column) []field {
	var fields []field
	for _, node := range parent.Columns() {
		f := field{name: strings.Join(node.Path(), "."), top: node.Path()[0]}
		element := s.elements[node]
		_, isMap := element.LogicalType.Value.(*metadata.MapType)
		_, isList := element.LogicalType.Value.(*metadata.ListType)
		_, isVariant := element.LogicalType.Value.(*metadata.VariantType)
		switch {
		case isMap || converted(element, deprecated.Map) || converted(element, deprecated.MapKeyValue):
			f.holds = "maps"
		case isList || converted(element, deprecated.List) || node.Repeated():
			f.holds = "lists"
			f.column = s.floats(f.name, node)
		case isVariant:
			f.holds = "variants"
		case node.Leaf():
			f.column = s.column(f.name, node)
			f.holds = f.column.unreadable
		default:
			fields = append(fields, s.members(node)...)
			continue
		}
		if f.column != nil && f.column.unreadable != "" {
			f.column = nil
		}
		fields = append(fields, f)
	}
	return fields
}

// floats returns the column of a list's elements if each is a single float, and otherwise nil.
func (s schema) floats(name string, list *parquet.Column) *column {
	node := list
	for len(node.Columns()) == 1 {
		node = node.Columns()[0]
	}
	if !node.Leaf() || node.MaxRepetitionLevel() != 1 {
		return nil
	}
	c := s.column(name, node)
	if c.element == "" {
		return nil
	}
	return c
}

func (s schema) column(name string, leaf *parquet.Column) *column {
	return &column{valueType: typeOf(leaf.Type(), s.elements[leaf], s.durations[name]), name: name, leaf: leaf, perRow: 1}
}

// converted reports whether an element has one of the annotations that came before logical types.
func converted(element metadata.SchemaElement, annotation deprecated.ConvertedType) bool {
	return element.ConvertedType.Valid && element.ConvertedType.V == annotation
}
