package httpapi

import (
	"bufio"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/results"
	"github.com/hushknn/hushknn/protocol"
)

// clampedHeader counts the numbers that were beyond the federation's range.
const clampedHeader = "Hushknn-Clamped"

// An answerWriter writes a federation's answers. Its methods ignore errors, which
// mean only that the client has gone.
type answerWriter struct {
	federation *protocol.Federation
	classes    [][]byte // as JSON strings
}

func newAnswerWriter(f *protocol.Federation) *answerWriter {
	a := &answerWriter{federation: f}
	for _, class := range f.Schema.Classes {
		a.classes = append(a.classes, httprows.AppendQuoted(nil, class))
	}
	return a
}

func setHeaders(w http.ResponseWriter, contentType string, q *httprows.Queries, answers []protocol.Answer) {
	var clamped int
	for _, answer := range answers {
		clamped += answer.Clamped
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set(httprows.FilledHeader, strconv.Itoa(q.Filled))
	w.Header().Set(clampedHeader, strconv.Itoa(clamped))
}

func (a *answerWriter) writeCSV(w http.ResponseWriter, q *httprows.Queries, answers []protocol.Answer) {
	setHeaders(w, httpserver.TypeCSV+"; charset=utf-8", q, answers)
	ids := make([]string, len(q.IDs))
	for i, id := range q.IDs {
		ids[i] = id.Text
	}
	csv := results.NewWriter(w, a.federation, q.IDColumn)
	_ = csv.Write(ids, answers)
	_ = csv.Flush()
}

func (a *answerWriter) writeJSON(w http.ResponseWriter, q *httprows.Queries, answers []protocol.Answer) {
	setHeaders(w, httpserver.TypeJSON, q, answers)
	a.writeResults(w, `{`, q, answers)
}

// writePartial writes a failure with the answers that came before it, which have been paid for.
func (a *answerWriter) writePartial(w http.ResponseWriter, f *httpserver.Failure, q *httprows.Queries, answers []protocol.Answer) {
	setHeaders(w, httpserver.TypeJSON, q, answers)
	f.SetHeaders(w)
	w.WriteHeader(f.Status)
	detail, _ := json.Marshal(f.Body().Error) // two strings, which always marshal
	a.writeResults(w, `{"error":`+string(detail)+`,`, q, answers)
}

// writeResults ends an object, of which it is given the start, with the results.
func (a *answerWriter) writeResults(w http.ResponseWriter, start string, q *httprows.Queries, answers []protocol.Answer) {
	out := bufio.NewWriterSize(w, 256+min(64*len(answers), 64<<10))
	_, _ = out.WriteString(start + `"results":[`)
	for i, answer := range answers {
		b := append(separate(out.AvailableBuffer(), i), '{')
		if q.IDColumn != "" {
			b = append(q.IDs[i].AppendJSON(append(b, `"id":`...)), ',')
		}
		_, _ = out.Write(append(a.appendAnswer(b, answer), '}'))
	}
	_, _ = out.WriteString("]}\n")
	_ = out.Flush()
}

func (a *answerWriter) appendAnswer(b []byte, answer protocol.Answer) []byte {
	b = append(b, `"prediction":`...)
	if a.federation.Schema.Regress {
		b = appendNumber(b, answer.Label)
	} else {
		b = append(b, a.classes[int(answer.Label)]...)
	}
	if answer.Probabilities != nil {
		b = append(b, `,"probabilities":{`...)
		for class, p := range answer.Probabilities {
			b = append(separate(b, class), a.classes[class]...)
			b = appendNumber(append(b, ':'), p)
		}
		b = append(b, '}')
	}
	if answer.Clamped > 0 {
		b = strconv.AppendInt(append(b, `,"clamped":`...), int64(answer.Clamped), 10)
	}
	if a.federation.Quorum > 0 {
		b = append(b, `,"sites":[`...)
		for i, site := range answer.Sites() {
			b = httprows.AppendQuoted(separate(b, i), site)
		}
		b = append(b, ']')
	}
	return b
}

// separate appends the comma that goes before all but the first of a list.
func separate(b []byte, position int) []byte {
	if position > 0 {
		return append(b, ',')
	}
	return b
}

func appendNumber(b []byte, x float64) []byte { return strconv.AppendFloat(b, x, 'g', -1, 64) }
