package httprows

import (
	"bytes"
	"context"
	"strconv"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/table"
)

// TypeMatrix is the media type of a line of JSON that describes a [table.Matrix], followed by its numbers:
//
//	{"columns": {"age": null, "ward": ["icu", "surgery"]}}
//	{"dimensions": 128}
//
// It is for clients that hold their rows as numbers, and would spend longer printing them than the sites spend answering.
const TypeMatrix = "application/vnd.hushknn.matrix"

const (
	matrixCellBytes = 8
	// maxMatrixText bounds the text that a matrix stands for, since any number of rows may refer to one long text.
	maxMatrixText = 16 << 20
)

func openMatrix(body []byte, source table.Source, schema *table.Schema, role table.Role) (_ *table.Reader, err error) {
	source.Matrix, err = parseMatrix(body)
	if err != nil {
		return nil, err
	}
	return table.Open(context.Background(), source, schema, role)
}

var errMatrixHeader = httpserver.BadRequest.Errorf(
	`a matrix starts with a line like {"columns": {"age": null, "ward": ["icu", "surgery"]}} or {"dimensions": 128}`)

func parseMatrix(body []byte) (*table.Matrix, error) {
	line, data, _ := bytes.Cut(body, []byte("\n"))
	header, err := parseDocument(line)
	if err != nil || header.kind() != '{' {
		return nil, errMatrixHeader
	}
	m := &table.Matrix{Data: data}
	for name, member := range header.members() {
		switch {
		case name == columnsMember && member.kind() == '{' && m.Header == nil:
			err = addColumns(m, member)
		case name == "dimensions":
			m.Dimensions, err = strconv.Atoi(string(member))
			if err != nil {
				err = errMatrixHeader
			}
		default:
			err = errMatrixHeader
		}
		if err != nil {
			return nil, err
		}
	}
	return m, checkText(m)
}

// addColumns takes no more texts than the matrix has cells, so that their memory stays within what the body's size reserved.
func addColumns(m *table.Matrix, columns value) error {
	room := len(m.Data) / matrixCellBytes
	for name, list := range columns.members() {
		var texts []string
		switch {
		case len(m.Header) == table.MaxColumns:
			return httpserver.TooLarge.Errorf("the matrix has over %d columns", table.MaxColumns)
		case list.kind() == '[':
			texts = []string{}
		case list != "null":
			return errMatrixHeader
		}
		for text := range list.elements() {
			if text.kind() != '"' {
				return errMatrixHeader
			}
			if room == 0 {
				return httpserver.BadRequest.Errorf("the matrix has more texts than cells; list only those that its rows have")
			}
			room--
			texts = append(texts, text.cell().Text)
		}
		m.Header = append(m.Header, name)
		m.Texts = append(m.Texts, texts)
	}
	return nil
}

func checkText(m *table.Matrix) error {
	var rowText int
	for _, texts := range m.Texts {
		var longest int
		for _, text := range texts {
			longest = max(longest, len(text))
		}
		rowText += longest
	}
	rows := len(m.Data) / matrixCellBytes / max(1, len(m.Header)+m.Dimensions)
	if rows > maxMatrixText/max(1, rowText) {
		return httpserver.TooLarge.Errorf("with its longest texts in every row, the matrix would be over %d MiB; split it", maxMatrixText>>20)
	}
	return nil
}
