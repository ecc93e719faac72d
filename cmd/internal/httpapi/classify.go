package httpapi

import (
	"errors"
	"mime"
	"net/http"
	"strings"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/protocol"
)

// The media types.
const (
	typeJSON = "application/json"
	typeCSV  = "text/csv"
	typeTSV  = "text/tab-separated-values"
	typeRows = "application/vnd.hushknn.rows" // as knn.Rows.AppendQueries writes them
)

// A job is a request to classify whose body has arrived.
type job struct {
	request *request
	work    *share
	service *service // under which the queries were read
	queries *queries
	answers []protocol.Answer // to the first of the queries
}

func (s *Server) classify(w http.ResponseWriter, r *http.Request) error {
	request, err := parseRequest(r)
	if err != nil {
		return err
	}
	answerType, err := replyType(request.mediaType, strings.Join(r.Header.Values("Accept"), ","))
	if err != nil {
		return err
	}
	var body *share
	request.body, body, err = s.receive(w, r)
	defer body.release()
	if err != nil {
		return err
	}
	inFlight := s.load.requests.Add(1)
	defer s.load.requests.Add(-1)
	if inFlight > maxRequests && body == nil {
		return errOverloaded
	}
	defer access.Keep(r)()
	cost := s.service.Load().workCost(request)
	work, err := s.load.workPool(cost).take(r.Context(), cost)
	if err != nil {
		return err
	}
	defer work.release()

	j := &job{request: request, work: work}
	err = s.withService(r.Context(), func(v *service) error { return s.answer(r, v, j) })
	if err != nil && len(j.answers) == 0 {
		return err
	}
	s.reply(w, body, work, func(w http.ResponseWriter) {
		switch writer := j.service.answerWriter; {
		case err != nil:
			writer.writePartial(w, failureOf(err), j.queries, j.answers)
		case answerType == typeCSV:
			writer.writeCSV(w, j.queries, j.answers)
		default:
			writer.writeJSON(w, j.queries, j.answers)
		}
	})
	if err != nil {
		return &repliedError{error: err}
	}
	return nil
}

// answer asks a service the queries that have no answer yet. After a reload it is called again with the next service.
func (s *Server) answer(r *http.Request, v *service, j *job) error {
	if len(j.answers) == 0 {
		q, err := v.read(j.request)
		if err != nil {
			return err
		}
		j.service = v
		j.queries = q
		j.work.shrink(len(j.request.body) + q.rows.Len()*v.rowBytes)
	} else if v.SchemaTag != j.service.SchemaTag {
		return errSchemaChanged
	}
	caller, err := s.gate.Authenticate(r) // the token may have been revoked while the request waited
	if err != nil {
		return unauthorized.wrap(err)
	}
	rest := j.queries.rows.Slice(len(j.answers), j.queries.rows.Len())
	refund, err := s.quotas.Take(caller, rest.Len())
	if err != nil {
		return err
	}
	answers, err := v.batcherFor(caller.Name).classify(r.Context(), rest, refund)
	if partial, ok := errors.AsType[*protocol.PartialError](err); ok {
		answers = partial.Answers
	}
	j.answers = append(j.answers, answers...)
	return err
}

// mayAsk returns a request's caller, unless its token has been revoked or has no quota left.
func (s *Server) mayAsk(r *http.Request) (access.Caller, error) {
	caller, err := s.gate.Authenticate(r)
	if err != nil {
		return caller, unauthorized.wrap(err)
	}
	return caller, s.quotas.Check(caller, 1)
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
