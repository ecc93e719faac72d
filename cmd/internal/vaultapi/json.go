package vaultapi

import (
	"io"
	"net/http"
	"strconv"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
)

// A jsonWriter sends a reply in pieces, so that a long one is never whole in memory.
type jsonWriter struct {
	to      io.Writer
	pending []byte
	err     error
}

const pieceBytes = 32 << 10

// writeList replies with an object whose one member is an array of objects.
func writeList(w http.ResponseWriter, name string, n int, members func(out *jsonWriter, i int)) {
	w.Header().Set("Content-Type", httpserver.TypeJSON)
	out := &jsonWriter{to: w, pending: make([]byte, 0, 1024)}
	out.raw("{")
	out.objects(name, n, members)
	out.raw("}\n")
	out.flush()
}

// objects writes a member that is an array of n objects.
func (w *jsonWriter) objects(name string, n int, members func(out *jsonWriter, i int)) {
	w.text(name)
	w.raw(":[")
	for i := 0; i < n && w.err == nil; i++ {
		w.separate(i)
		w.raw("{")
		members(w, i)
		w.raw("}")
		if len(w.pending) >= pieceBytes {
			w.flush()
		}
	}
	w.raw("]")
}

// cells writes a further member with those cells whose columns have names.
func (w *jsonWriter) cells(columns, cells []string) {
	w.raw(`,"cells":{`)
	written := 0
	for j, name := range columns {
		if name == "" {
			continue
		}
		w.separate(written)
		w.text(name)
		w.raw(":")
		w.text(cells[j])
		written++
	}
	w.raw("}")
}

// label writes a class, or the digits of a regression's number.
func (w *jsonWriter) label(label string, regress bool) {
	if regress {
		w.raw(label)
	} else {
		w.text(label)
	}
}

// separate writes the comma that goes before all but the first of a list.
func (w *jsonWriter) separate(position int) {
	if position > 0 {
		w.raw(",")
	}
}

func (w *jsonWriter) raw(syntax string) { w.pending = append(w.pending, syntax...) }
func (w *jsonWriter) text(text string)  { w.pending = httprows.AppendQuoted(w.pending, text) }
func (w *jsonWriter) number(x float64)  { w.pending = strconv.AppendFloat(w.pending, x, 'g', -1, 64) }

func (w *jsonWriter) flush() {
	_, w.err = w.to.Write(w.pending)
	w.pending = w.pending[:0]
}
