package httpapi

import (
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/hushknn/hushknn/protocol"
)

// The media types.
const (
	typeJSON = "application/json"
	typeCSV  = "text/csv"
	typeTSV  = "text/tab-separated-values"
	typeRows = "application/vnd.hushknn.rows" // as knn.Rows.AppendQueries writes them
)

func (s *Server) classify(w http.ResponseWriter, r *http.Request) error {
	request, err := parseRequest(r)
	if err != nil {
		return err
	}
	reservation, err := s.load.admit(r)
	if err != nil {
		return err
	}
	defer reservation.release()
	request.body, err = io.ReadAll(reservation)
	if err != nil {
		return badRequest.wrap(err)
	}

	var (
		writer  *answerWriter
		q       *queries
		answers []protocol.Answer
	)
	err = s.withService(r.Context(), func(v *service) (err error) {
		q, err = v.read(request)
		if err != nil {
			return err
		}
		if err := reservation.charge(q.rows.Len() * v.rowBytes); err != nil {
			return err
		}
		writer = v.answerWriter
		answers, err = v.batcher.classify(r.Context(), q.rows)
		return err
	})
	if err != nil {
		return err
	}
	startReply(w)
	if wantsCSV(request.mediaType, r.Header.Get("Accept")) {
		writer.writeCSV(w, q, answers)
	} else {
		writer.writeJSON(w, q, answers)
	}
	return nil
}

// wantsCSV reports whether to reply in CSV. A reply has the form of its
// request, unless the client accepts only the other.
func wantsCSV(sent, accept string) bool {
	accept = strings.ToLower(accept)
	csv := strings.Contains(accept, typeCSV)
	json := strings.Contains(accept, typeJSON)
	if csv == json || strings.Contains(accept, "*/*") {
		return sent == typeCSV
	}
	return csv
}

// mediaTypeOf returns the type of a request's body, counting all delimited text as CSV.
func mediaTypeOf(r *http.Request) (string, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return "", wrongType.errorf("send the body uncompressed")
	}
	switch mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType {
	case typeJSON, typeRows:
		return mediaType, nil
	case typeCSV, typeTSV:
		return typeCSV, nil
	}
	return "", wrongType.errorf("set Content-Type to %s or %s; with curl, use --json, or -H and --data-binary", typeJSON, typeCSV)
}
