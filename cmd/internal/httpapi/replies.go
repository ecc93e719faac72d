package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"unicode"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/protocol"
)

func unexpectedReply(err error) error {
	return fmt.Errorf("the server's reply is not that of 'master serve': %s", printable(err.Error()))
}

// printable makes a server's text safe to show on a terminal.
func printable(text string) string {
	return fmt.Sprintf("%.8000s", strings.Map(func(r rune) rune {
		if r != '\n' && !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text))
}

// parseFailure reads an error, which may be a proxy's and in any form.
func parseFailure(status int, reply []byte) *httpserver.Failure {
	var body httpserver.ErrorBody
	err := json.Unmarshal(reply, &body)
	if err != nil || body.Error.Message == "" {
		kind := httpserver.Kind{Status: status}
		return kind.Errorf("the server answered %d %s; check its address, and whether it needs https", status, http.StatusText(status))
	}
	kind := httpserver.Kind{Status: status, Code: body.Error.Code}
	return &httpserver.Failure{Kind: kind, Message: printable(body.Error.Message), Reply: reply}
}

func parseStatus(reply []byte) (status Status, err error) {
	if err := json.Unmarshal(reply, &status); err != nil {
		return Status{}, unexpectedReply(err)
	}
	if len(status.Sites) == 0 {
		return Status{}, unexpectedReply(errors.New("it lists no sites"))
	}
	status.Protocol = printable(status.Protocol)
	status.Asker = printable(status.Asker)
	if status.Token != nil {
		status.Token.Name = printable(status.Token.Name)
	}
	for i := range status.Sites {
		site := &status.Sites[i]
		site.Name = printable(site.Name)
		site.Problem = printable(site.Problem)
	}
	return status, nil
}

func parseDescription(reply []byte) (description, error) {
	var form descriptionJSON
	if err := json.Unmarshal(reply, &form); err != nil {
		return description{}, unexpectedReply(err)
	}
	d := form.description()
	if d.Federation == nil || d.MaxRows < 1 {
		return d, unexpectedReply(errors.New("it describes no federation"))
	}
	if err := d.Federation.Validate(); err != nil {
		return d, unexpectedReply(err)
	}
	return d, nil
}

// A result is the JSON form of an answer, as an answerWriter writes it.
type result struct {
	Prediction    jsontext.Value     `json:"prediction"`
	Probabilities map[string]float64 `json:"probabilities"`
	Clamped       int                `json:"clamped"`
	Sites         []string           `json:"sites"`
}

// answersIn returns any answers that came with the failure of a request for so many queries. They are fewer than those.
func answersIn(err error, f *protocol.Federation, queries int) []protocol.Answer {
	failed, ok := errors.AsType[*httpserver.Failure](err)
	if !ok {
		return nil
	}
	var body struct {
		Results []struct{} `json:"results"`
	}
	if jsonv2.Unmarshal(failed.Reply, &body) != nil || len(body.Results) >= queries {
		return nil
	}
	answers, _ := parseAnswers(failed.Reply, f, len(body.Results)) // the failure is what the caller reports
	return answers
}

// parseAnswers reads the reply to a number of queries.
func parseAnswers(reply []byte, f *protocol.Federation, queries int) ([]protocol.Answer, error) {
	var body struct {
		Results []result `json:"results"`
	}
	body.Results = make([]result, 0, queries)
	if err := jsonv2.Unmarshal(reply, &body); err != nil {
		return nil, unexpectedReply(err)
	}
	if len(body.Results) != queries {
		return nil, unexpectedReply(fmt.Errorf("it has %d results for %d queries", len(body.Results), queries))
	}
	classes := make(map[string]int, len(f.Schema.Classes))
	for i, class := range f.Schema.Classes {
		classes[class] = i
	}
	answers := make([]protocol.Answer, queries)
	for i, r := range body.Results {
		var err error
		answers[i], err = r.answer(f, classes)
		if err != nil {
			return nil, unexpectedReply(fmt.Errorf("result %d: %w", i+1, err))
		}
	}
	return answers, nil
}

func (r result) answer(f *protocol.Federation, classes map[string]int) (protocol.Answer, error) {
	label, err := r.label(f, classes)
	if err != nil {
		return protocol.Answer{}, err
	}
	var probabilities []float64
	if f.Output == protocol.Probabilities {
		probabilities = make([]float64, len(classes))
		for i, class := range f.Schema.Classes {
			var given bool
			probabilities[i], given = r.Probabilities[class]
			if !given {
				return protocol.Answer{}, fmt.Errorf("it has no probability for %q", class)
			}
		}
	}
	answer := protocol.NewAnswer(label, probabilities, r.Sites)
	answer.Clamped = r.Clamped
	return answer, nil
}

func (r result) label(f *protocol.Federation, classes map[string]int) (float64, error) {
	if f.Schema.Regress {
		return strconv.ParseFloat(string(r.Prediction), 64)
	}
	class, known := classes[httprows.CellOf(r.Prediction).Text]
	if !known {
		return 0, errors.New("its prediction is none of the classes")
	}
	return float64(class), nil
}
