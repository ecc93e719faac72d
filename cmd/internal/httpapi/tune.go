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

// A runLine is a line of the reply to a run of tuning. Each gives the share that is done, and the last a result or an error.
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

// A tuner is an Asker that can also tune, which only the master is. Naming its type instead would link the tuner and its
// linear algebra into the slave.
type tuner interface {
	Asker
	Tune(context.Context, protocol.TuneOptions) (*protocol.Tuning, error)
	Evaluate(context.Context, protocol.TuneOptions) (*protocol.Tuning, error)
}

// tune runs tuning or evaluation. It does not hold up a reload, which ends it.
func (s *Server) tune(w http.ResponseWriter, r *http.Request) error {
	caller, err := s.http.Caller(r)
	if err != nil {
		return err
	}
	master, isMaster := s.service.Load().asker.(tuner)
	if !isMaster || caller.Name != "" {
		return noTuning.Errorf("a run uses up the sites' consent, so only the master's server starts one, and not for a named token")
	}
	var options protocol.TuneOptions
	if err := httpserver.ParseParameters(r, []httpserver.Parameter{httpserver.Text("score", &options.Score)}); err != nil {
		return err
	}
	check := master.Federation().CheckTuning
	run := master.Tune
	if r.URL.Path == pathEvaluate {
		check = master.Federation().CheckEvaluation
		run = master.Evaluate
	}
	err = check(options)
	if errors.Is(err, protocol.ErrForbidden) {
		return noTuning.Wrap(err)
	}
	if err != nil {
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
	result := &runResult{File: string(file), Scores: found.Scores, Rows: found.Rows, Summary: found.Summary, Report: string(found.Report)}
	return runLine{Done: 1, Result: result}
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
	return readRun(body, options.Progress)
}

// readRun reads the lines of a run up to its result. It passes the share that is done to progress, unless that is nil.
func readRun(reply io.Reader, progress func(done float64)) (*protocol.Tuning, error) {
	lines := json.NewDecoder(reply)
	for {
		line := runLine{ErrorBody: new(httpserver.ErrorBody)}
		if err := lines.Decode(&line); err != nil {
			return nil, fmt.Errorf("the server's reply broke off during the run: %w", err)
		}
		switch {
		case line.Error.Code != "":
			return nil, errors.New(printable(line.Error.Message))
		case line.Result != nil:
			return line.Result.tuning()
		case progress != nil:
			progress(min(max(line.Done, 0), 1))
		}
	}
}

// tuning returns the result, with the texts that a command prints made safe for a terminal.
func (r *runResult) tuning() (*protocol.Tuning, error) {
	f, err := protocol.ParseFederation(strings.NewReader(r.File))
	if err != nil {
		return nil, unexpectedReply(err)
	}
	found := &protocol.Tuning{Federation: f, Scores: make(map[string]float64), Rows: r.Rows, Report: []byte(r.Report)}
	for name, score := range r.Scores {
		found.Scores[printable(name)] = score
	}
	for _, line := range r.Summary {
		found.Summary = append(found.Summary, printable(line))
	}
	return found, nil
}
