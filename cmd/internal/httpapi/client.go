package httpapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/internal/backoff"
)

// maxReplyBytes is more than any request within the limits gets back.
const maxReplyBytes = 512 << 20

// ClientOptions adjust a Client. The zero value is ready to use.
type ClientOptions struct {
	// Token, if set, goes with every request.
	Token access.Token
	// FindPrivateToken, if set while Token is not, is the source of an [access.PrivateTransport].
	FindPrivateToken func() (access.Token, error)
	// RootCAs, if set, replaces the system's.
	RootCAs *x509.CertPool
	// Wait is the longest outage across which a request is retried.
	Wait time.Duration
	Log  zerolog.Logger
}

// A Client uses a running Server. It is safe for concurrent use.
type Client struct {
	ClientOptions
	base       *url.URL
	http       *http.Client
	probeEvery time.Duration // how often to check on a server that is slow to reply
}

// NewClient returns a client of the server at a URL, or at a HOST:PORT without TLS.
func NewClient(server string, options ClientOptions) (*Client, error) {
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	base, err := url.Parse(server)
	switch {
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil || base.RawQuery != "":
		return nil, fmt.Errorf("write the server's address as in http://%s or https://knn.example.org", DefaultAddress)
	case base.Scheme == "http" && !access.IsLoopback(base.Host):
		return nil, fmt.Errorf("%s would carry the queries and the token in the clear; use https", base)
	}
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     &tls.Config{RootCAs: options.RootCAs},
		MaxIdleConnsPerHost: streamRequests,
	}
	// A redirect could send the queries to somebody else.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Transport: transport, CheckRedirect: stay}
	if options.Token == "" && options.FindPrivateToken != nil && access.IsLoopback(base.Host) {
		if _, err := options.FindPrivateToken(); err != nil { // a request would take this for an outage
			return nil, err
		}
		client.Transport = access.NewPrivateTransport(transport, options.FindPrivateToken)
	}
	return &Client{ClientOptions: options, base: base, http: client, probeEvery: 5 * time.Second}, nil
}

// Close drops the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Status asks the server for its status.
func (c *Client) Status(ctx context.Context) (Status, error) {
	reply, err := c.get(ctx, c.base.JoinPath(pathStatus))
	if err != nil {
		return Status{}, err
	}
	return parseStatus(reply)
}

// get returns the body of a successful reply, retrying across an outage.
func (c *Client) get(ctx context.Context, to *url.URL) ([]byte, error) {
	return c.retry(ctx, func() ([]byte, error) { return c.attempt(ctx, to, nil) })
}

// retry repeats an attempt for as long as an outage may last.
func (c *Client) retry(ctx context.Context, attempt func() ([]byte, error)) ([]byte, error) {
	var outage time.Time // when it began
	pause := backoff.Backoff{First: 25 * time.Millisecond, Max: time.Second}
	for {
		start := time.Now()
		reply, err := attempt()
		if err == nil || ctx.Err() != nil || !isTemporary(err) || c.Wait == 0 {
			return reply, err
		}
		if outage.IsZero() {
			outage = time.Now()
			if failureOf(err).Kind == missingSite {
				outage = start // the server has done some of the waiting
			}
			c.Log.Warn().Err(err).Msgf("retrying for up to %v", c.Wait)
		}
		if time.Since(outage) >= c.Wait {
			return nil, err
		}
		if err := pause.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

// isTemporary reports whether the same request might succeed later.
func isTemporary(err error) bool {
	if f, ok := errors.AsType[*httpserver.Failure](err); ok {
		return f.Status == http.StatusServiceUnavailable || f.Status == http.StatusBadGateway ||
			f.Status == http.StatusGatewayTimeout || f.Status == http.StatusRequestTimeout
	}
	return errors.Is(err, errNoReply)
}

var errNoReply = errors.New("is 'master serve' running there?")

func (c *Client) attempt(ctx context.Context, to *url.URL, rows []byte) ([]byte, error) {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go c.watch(watched, cancel)

	status, reply, err := c.exchange(watched, to, rows)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case untrusted:
		return nil, fmt.Errorf("%w; if the server has a private authority, give its certificate to --ca", err)
	case errors.Is(err, access.ErrUnproven):
		return nil, fmt.Errorf("%w; if it has another token, give --token-file, and if it is another user's and open, --no-token; "+
			"otherwise some other program has taken its port", err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%w; %w", err, errNoReply)
	case status != http.StatusOK:
		return nil, parseFailure(status, reply)
	}
	return reply, nil
}

func (c *Client) exchange(ctx context.Context, to *url.URL, rows []byte) (status int, reply []byte, err error) {
	method := http.MethodGet
	if rows != nil {
		method = http.MethodPost
	}
	response, err := c.send(ctx, method, to, rows)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	return response.StatusCode, reply, err
}

func (c *Client) send(ctx context.Context, method string, to *url.URL, rows []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, to.String(), bytes.NewReader(rows))
	if err != nil {
		return nil, err
	}
	if rows != nil {
		request.Header.Set("Content-Type", typeRows)
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+string(c.Token))
	}
	return c.http.Do(request)
}

// watch cancels a request whose server has frozen. No fixed timeout would do,
// since large sites may rightly take minutes over a batch.
func (c *Client) watch(ctx context.Context, cancel context.CancelCauseFunc) {
	for tick := time.Tick(c.probeEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		probe, stop := context.WithTimeout(ctx, 2*c.probeEvery)
		_, _, err := c.exchange(probe, c.base.JoinPath(httpserver.PathHealth), nil)
		stop()
		if errors.Is(err, context.DeadlineExceeded) { // a draining server refuses the probe, and will still reply
			cancel(errors.New("the server has stopped responding"))
		}
	}
}
