package httpapi

import (
	"context"
	"net/url"
	"strconv"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// A stream of queries travels in requests of at most these sizes, several at once.
const (
	streamRows     = 4096
	streamBytes    = 4 << 20
	streamRequests = 8
)

// A Remote stands in for the master behind a server. Queries are encoded on
// this side, so they may come from any source that package table reads.
type Remote struct {
	client *Client
	url    *url.URL
	description
}

// Connect learns the server's federation.
func (c *Client) Connect(ctx context.Context) (*Remote, error) {
	reply, err := c.get(ctx, c.base.JoinPath(pathFederation))
	if err != nil {
		return nil, err
	}
	d, err := parseDescription(reply)
	if err != nil {
		return nil, err
	}
	to := c.base.JoinPath(pathClassify)
	to.RawQuery = url.Values{"schema_tag": {d.SchemaTag}}.Encode()
	return &Remote{client: c, url: to, description: d}, nil
}

// Federation returns the federation as it was at Connect. If the server moves
// to one whose rows or results have another form, Stream fails.
func (r *Remote) Federation() *protocol.Federation { return r.description.Federation }

// Stream is [protocol.Master.Stream], except that no answer can be explained. A
// request that an outage cuts off is sent again, and its answers written once.
func (r *Remote) Stream(ctx context.Context,
	read func(limit int) (*table.Batch, error),
	write func(*table.Batch, []protocol.Answer) error,
) error {
	return protocol.Stream(ctx, r.RequestRows(), streamRequests, r.classify, read, write)
}

// RequestRows returns the most queries that Stream sends in one request.
func (r *Remote) RequestRows() int {
	numbers, categories := r.Federation().Schema.Width()
	return min(streamRows, r.MaxRows, streamBytes/(8*(numbers+categories)))
}

// Afford is [protocol.Asker.Afford], with the token's quota besides. An older server cannot tell, and refuses nothing.
func (r *Remote) Afford(ctx context.Context, queries int) error {
	to := r.client.base.JoinPath(pathAfford)
	to.RawQuery = url.Values{"queries": {strconv.Itoa(queries)}}.Encode()
	_, err := r.client.get(ctx, to)
	if err != nil && failureOf(err).Kind == httpserver.NotFound {
		return nil
	}
	return err
}

// classify keeps the answers that come with a failure, and retries only the queries that have none.
func (r *Remote) classify(ctx context.Context, queries *knn.Rows) ([]protocol.Answer, error) {
	var answers []protocol.Answer
	reply, err := r.client.retry(ctx, func() ([]byte, error) {
		rest := queries.Slice(len(answers), queries.Len())
		rows, err := rest.AppendQueries(nil)
		if err != nil {
			return nil, err
		}
		reply, err := r.client.attempt(ctx, r.url, rows)
		answers = append(answers, answersIn(err, r.Federation(), rest.Len())...)
		return reply, err
	})
	if err == nil {
		var last []protocol.Answer
		last, err = parseAnswers(reply, r.Federation(), queries.Len()-len(answers))
		answers = append(answers, last...)
	}
	if err != nil && len(answers) > 0 {
		return nil, &protocol.PartialError{Answers: answers, Err: err}
	}
	return answers, err
}
