package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/protocol"
)

const typeLines = "application/x-ndjson"

// A runLine is one of the reply to a run of tuning. Each gives the share that is done, and the last a result or an error.
type runLine struct {
	Done   float64    `json:"done"`
	Result *runResult `json:"result,omitempty"`
	*httpserver.ErrorBody
}

type runResult struct {
	File    string             `json:"file"`
	Scores  map[string]float64 `json:"scores"`
	Rows    int                `json:"rows"`
	Summary []string           `json:"summary"`
	Report  string             `json:"report"`
}

// tune runs tuning or evaluation. It does not hold up a reload, which ends it.
func (s *Server) tune(w http.ResponseWriter, r *http.Request) error {
	caller, err := s.http.Caller(r)
	if err != nil {
		return err
	}
	master, isMaster := s.service.Load().asker.(*protocol.Master)
	if !isMaster || caller.Name != "" {
		return noTuning.Errorf("a run uses up the sites' consent, so only the master's server starts one, and not for a named token")
	}
	check, run := master.Federation().CheckTuning, master.Tune
	if r.URL.Path == pathEvaluate {
		check, run = master.Federation().CheckEvaluation, master.Evaluate
	}
	options := protocol.TuneOptions{Score: r.URL.Query().Get("score")}
	if err := check(options); errors.Is(err, protocol.ErrForbidden) {
		return noTuning.Wrap(err)
	} else if err != nil {
		return httpserver.BadRequest.Wrap(err)
	}

	defer access.Keep(r)()
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Time{})
	w.Header().Set("Content-Type", typeLines)
	write := func(line runLine) {
		_ = control.SetWriteDeadline(time.Now().Add(httpserver.TransferTimeout))
		_ = json.NewEncoder(w).Encode(line) // if the client has gone, the request's context ends the run
		_ = control.Flush()
	}
	write(runLine{})
	options.Progress = func(done float64) { write(runLine{Done: done}) }
	found, err := run(r.Context(), options)
	write(lastLine(found, err))
	return nil
}

func lastLine(found *protocol.Tuning, err error) runLine {
	var file []byte
	if err == nil {
		file, err = found.Federation.Format()
	}
	if errors.Is(err, protocol.ErrTuned) {
		err = noTuning.Errorf("%v, with 'slave accept --tune'", err)
	}
	if err != nil {
		return runLine{ErrorBody: new(failureOf(err).Body())}
	}
	return runLine{Done: 1, Result: &runResult{File: string(file), Scores: found.Scores, Rows: found.Rows, Summary: found.Summary, Report: string(found.Report)}}
}

// Tune is [protocol.Master.Tune] at the server.
func (c *Client) Tune(ctx context.Context, options protocol.TuneOptions) (*protocol.Tuning, error) {
	return c.run(ctx, pathTune, options)
}

// Evaluate is [protocol.Master.Evaluate] at the server.
func (c *Client) Evaluate(ctx context.Context, options protocol.TuneOptions) (*protocol.Tuning, error) {
	return c.run(ctx, pathEvaluate, options)
}

// run waits for the server, and then tries once, since each try uses up the sites' consent.
func (c *Client) run(ctx context.Context, path string, options protocol.TuneOptions) (*protocol.Tuning, error) {
	if _, err := c.Status(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go c.watch(ctx, cancel)
	to := c.base.JoinPath(path)
	to.RawQuery = url.Values{"score": {options.Score}}.Encode()
	response, err := c.send(ctx, http.MethodPost, to, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body := io.LimitReader(response.Body, maxReplyBytes)
	if response.StatusCode != http.StatusOK {
		reply, _ := io.ReadAll(body) // what did arrive is all that there is to say
		return nil, parseFailure(response.StatusCode, reply)
	}
	for lines := json.NewDecoder(body); ; {
		line := runLine{ErrorBody: new(httpserver.ErrorBody)}
		if err := lines.Decode(&line); err != nil {
			return nil, fmt.Errorf("the server's reply broke off during the run: %w", err)
		}
		switch result := line.Result; {
		case line.Error.Code != "":
			return nil, errors.New(line.Error.Message)
		case result != nil:
			f, err := protocol.ParseFederation(strings.NewReader(result.File))
			return &protocol.Tuning{Federation: f, Scores: result.Scores, Rows: result.Rows, Summary: result.Summary, Report: []byte(result.Report)}, err
		case options.Progress != nil:
			options.Progress(line.Done)
		}
	}
}
