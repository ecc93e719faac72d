package httpapi

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/protocol"
)

// typeRows is the media type of rows as knn.Rows.AppendQueries writes them.
const typeRows = "application/vnd.hushknn.rows"

// lostHeader counts, in a failure, the queries that have no result although the sites may have charged for them.
const lostHeader = "Hushknn-Lost"

// A job is a request to classify whose body has arrived.
type job struct {
	request *request
	turn    *httpserver.Turn
	service *service // under which the queries were read
	queries *httprows.Queries
	answers []protocol.Answer // to the first of the queries
	lost    int               // see lostHeader
}

func (s *Server) classify(w http.ResponseWriter, r *http.Request) (err error) {
	caller, err := s.http.Caller(r)
	if err != nil {
		return err
	}
	j := new(job)
	defer func() { s.traffic.record(caller.Name, time.Now(), len(j.answers), err != nil) }()

	request, err := parseRequest(r)
	if err != nil {
		return err
	}
	turn, err := s.http.Admit(w, r, func(body []byte) int {
		request.Body = body
		return s.service.Load().workCost(request)
	})
	if err != nil {
		return err
	}
	defer turn.Release()

	j.request = request
	j.turn = turn
	err = s.withService(r.Context(), func(v *service) error { return s.answer(r, v, j) })
	if err != nil && j.lost > 0 {
		w.Header().Set(lostHeader, strconv.Itoa(min(j.lost, j.queries.Rows.Len()-len(j.answers))))
	}
	if err != nil && len(j.answers) == 0 {
		return err
	}
	turn.Reply(func(w http.ResponseWriter) {
		switch writer := j.service.answerWriter; {
		case err != nil:
			writer.writePartial(w, failureOf(err), j.queries, j.answers)
		case request.ReplyType == httpserver.TypeCSV:
			writer.writeCSV(w, j.queries, j.answers)
		default:
			writer.writeJSON(w, j.queries, j.answers)
		}
	})
	if err != nil {
		return &httpserver.RepliedError{Err: err}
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
		j.turn.Shrink(len(j.request.Body) + q.Rows.Len()*v.rowBytes)
	} else if v.SchemaTag != j.service.SchemaTag {
		return errSchemaChanged
	}
	if j.request.dryRun {
		return nil
	}
	rest := j.queries.Rows.Slice(len(j.answers), j.queries.Rows.Len())
	caller, refund, err := s.http.Charge(r, rest.Len())
	if err != nil {
		return err
	}
	answers, err := v.batcherFor(caller.Name).classify(r.Context(), rest, refund)
	if partial, ok := errors.AsType[*protocol.PartialError](err); ok {
		answers = partial.Answers
	}
	j.answers = append(j.answers, answers...)
	j.lost += max(0, chargedFor(err)-len(answers))
	return err
}
