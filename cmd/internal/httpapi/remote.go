package httpapi

import (
	"context"
	"net/url"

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
	reply, err := c.call(ctx, c.base.JoinPath(pathFederation), nil)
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
func (r *Remote) Stream(ctx context.Context, read func(limit int) (*table.Batch, error), write func(*table.Batch, []protocol.Answer) error) error {
	return protocol.Stream(ctx, r.requestRows(), streamRequests, r.classify, read, write)
}

func (r *Remote) requestRows() int {
	numbers, categories := r.Federation().Schema.Width()
	return min(streamRows, r.MaxRows, streamBytes/(8*(numbers+categories)))
}

func (r *Remote) classify(ctx context.Context, queries *knn.Rows) ([]protocol.Answer, error) {
	rows, err := queries.AppendQueries(nil)
	if err != nil {
		return nil, err
	}
	reply, err := r.client.call(ctx, r.url, rows)
	if err != nil {
		return nil, err
	}
	return parseAnswers(reply, r.Federation(), queries.Len())
}
