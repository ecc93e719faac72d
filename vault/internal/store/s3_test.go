package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"

	"github.com/hushknn/hushknn/internal/backoff"
	"github.com/hushknn/hushknn/vault/internal/store/s3test"
)

// served opens a bucket whose server is a handler, over HTTPS.
func served(t *testing.T, handler http.HandlerFunc) *bucket {
	t.Helper()
	return open(t, "s3://bucket?endpoint="+s3test.Serve(t, handler).URL).(*bucket)
}

// proxied returns the URL of a bucket in versitygw, over HTTPS, behind a handler that may pass requests on to it.
func proxied(t *testing.T, handler func(w http.ResponseWriter, r *http.Request, server http.Handler)) string {
	t.Helper()
	target, err := url.Parse(s3test.StartTLS(t))
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := s3test.Serve(t, func(w http.ResponseWriter, r *http.Request) { handler(w, r, proxy) })
	proxy.Transport = front.Client().Transport
	return "s3://bucket?region=" + s3test.Region + "&endpoint=" + front.URL
}

// hurry shortens the pauses between a bucket's attempts.
func hurry(b *bucket) { b.pause = backoff.Backoff{First: time.Millisecond, Max: time.Millisecond} }

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	if code != "" {
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>No.</Message></Error>", code)
	}
}

func TestS3OverHTTPS(t *testing.T) { conform(t, "s3://bucket/folder?endpoint="+s3test.StartTLS(t)) }

func TestAnUntrustedServerIsRefusedAtOnce(t *testing.T) {
	server := s3test.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	t.Setenv("AWS_CA_BUNDLE", "")
	s := open(t, "s3://bucket?endpoint="+server.URL).(*bucket)
	_, _, err := s.getOnce(t.Context(), "a/1", 9, nil)
	if _, repeated := errors.AsType[*retry.MaxAttemptsError](err); repeated || newFailure(err).isTemporary() {
		t.Errorf("taken for a failure that may pass: %v", err)
	}
	if _, err := s.List(t.Context(), "a"); !strings.Contains(fmt.Sprint(err), "set AWS_CA_BUNDLE") {
		t.Errorf("got %v", err)
	}
}

func TestUploadsArePlainAndChecked(t *testing.T) {
	var alter atomic.Bool
	location := proxied(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		body, _ := io.ReadAll(r.Body)
		if string(body) != "hello" || r.Header.Get("Content-Encoding")+r.Header.Get("X-Amz-Trailer") != "" {
			t.Errorf("sent %q with encoding %q", body, r.Header.Get("Content-Encoding"))
		}
		if alter.Load() {
			body[0]++
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		server.ServeHTTP(w, r)
	})
	for i, query := range []string{"", "&request_checksum_calculation=when_supported", "&request_checksum_calculation=when_required"} {
		s := open(t, location+query)
		for _, altered := range []bool{true, false} {
			alter.Store(altered)
			if err := s.Commit(t.Context(), fmt.Sprint("a/", i), []byte("hello")); (err != nil) != altered {
				t.Errorf("%q, altered on the way %v: got %v", query, altered, err)
			}
		}
	}
}

func TestThrottledRequestsAreRepeated(t *testing.T) {
	var requests atomic.Int32
	s := open(t, proxied(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if requests.Add(1)%6 == 0 {
			server.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		refuse(w, http.StatusTooManyRequests, []string{"", "TooManyRequests"}[requests.Load()%2])
	})).(*bucket)
	hurry(s)
	ctx := t.Context()
	if err := errors.Join(s.Put(ctx, "a/1", []byte("x")), s.Commit(ctx, "a/2", []byte("y")), s.Delete(ctx, "a/1")); err != nil {
		t.Fatal(err)
	}
	if err := s.Commit(ctx, "a/2", []byte("z")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a name that is taken: %v", err)
	}
	if got := fmt.Sprint(s.List(ctx, "a")); got != "[2] <nil>" {
		t.Errorf("listed %s", got)
	}
	if got, err := s.Get(ctx, "a/2", 9, nil); string(got) != "y" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRetryAfterIsObeyedWithinLimits(t *testing.T) {
	for after, want := range map[string]int32{"1": 2, "86400": 1} {
		var requests atomic.Int32
		s := served(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Retry-After", after)
			refuse(w, http.StatusTooManyRequests, "")
		})
		hurry(s)
		s.patience = 1900 * time.Millisecond
		err := s.Delete(t.Context(), "a/1")
		if !strings.Contains(fmt.Sprint(err), "try again later") || requests.Load() != want {
			t.Errorf("Retry-After %s: %d requests, %v", after, requests.Load(), err)
		}
	}
}

func TestRepliesWithoutALength(t *testing.T) {
	want := bytes.Repeat([]byte("data"), 5000)
	for _, framing := range []string{"chunked", "identity"} { // the second ends with the connection
		var replies atomic.Int32
		s := served(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Transfer-Encoding", framing)
			_, _ = w.Write(want[:9000])
			if replies.Add(1) == 1 {
				_ = http.NewResponseController(w).Flush()
				panic(http.ErrAbortHandler)
			}
			_, _ = w.Write(want[9000:])
		})
		hurry(s)
		for _, limit := range []int{1 << 30, len(want) + 1, len(want), 3} {
			got, err := s.Get(t.Context(), "a/1", limit, nil)
			if err != nil || !bytes.Equal(got, want[:min(limit, len(want))]) {
				t.Errorf("%s, limit %d: got %d bytes, %v", framing, limit, len(got), err)
			}
		}
	}
}

func TestListingsFollowIsTruncated(t *testing.T) {
	page := func(key string, truncated bool, token string) string {
		return fmt.Sprintf("<Contents><Key>%s</Key></Contents><IsTruncated>%v</IsTruncated><NextContinuationToken>%s</NextContinuationToken>",
			key, truncated, token)
	}
	for name, c := range map[string]struct {
		pages map[string]string // by where the request asks to start
		want  string
	}{
		"no token":       {pages: map[string]string{"": page("a/1", true, ""), "a/1": page("a/2", false, "")}, want: "[1 2] <nil>"},
		"needless token": {pages: map[string]string{"": page("a/1", true, "t"), "t": page("a/2", false, "t")}, want: "[1 2] <nil>"},
		"same page":      {pages: map[string]string{"": page("a/1", true, ""), "a/1": page("a/1", true, "")}, want: "ListObjectsV2"},
		"empty page":     {pages: map[string]string{"": "<IsTruncated>true</IsTruncated>"}, want: "ListObjectsV2"},
	} {
		s := served(t, func(w http.ResponseWriter, r *http.Request) {
			start := cmp.Or(r.FormValue("continuation-token"), r.FormValue("start-after"))
			fmt.Fprint(w, "<ListBucketResult>"+c.pages[start]+"</ListBucketResult>")
		})
		s.mostPages = 5
		if got := fmt.Sprint(s.List(t.Context(), "a")); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAWrongRegionEarnsAHint(t *testing.T) {
	for _, c := range []struct {
		status             int
		code, region, want string
	}{
		{status: 301, code: "PermanentRedirect", region: "eu-west-1", want: "put region=eu-west-1 in"},
		{status: 400, code: "AuthorizationHeaderMalformed", region: "eu-west-1", want: "put region=eu-west-1 in"},
		{status: 301, want: "put region=NAME in"},
		{status: 400, code: "IllegalLocationConstraintException", region: "not a name", want: "put region=NAME in"},
		{status: 403, code: "AccessDenied", region: defaultRegion},
	} {
		s := served(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", c.region)
			refuse(w, c.status, c.code)
		})
		got := fmt.Sprint(s.List(t.Context(), "a"))
		if !strings.Contains(got, c.want) || c.want == "" && strings.Contains(got, "region") {
			t.Errorf("%d %s: got %s", c.status, c.code, got)
		}
	}
}

func TestVersitygwInAnotherRegion(t *testing.T) {
	s := open(t, "s3://bucket?region=us-west-2&endpoint="+s3test.StartTLS(t))
	if got := fmt.Sprint(s.List(t.Context(), "a")); !strings.Contains(got, "put region=") {
		t.Errorf("got %s", got)
	}
}

// No request is made, so nothing need listen at these endpoints.
func TestTheLocationNamesTheServerHoweverItIsGiven(t *testing.T) {
	s3test.Isolate(t)
	config := filepath.Join(t.TempDir(), "config")
	profiles := "[profile plain]\nendpoint_url = https://127.0.0.1:3\n" +
		"[profile nested]\nservices = own\n[services own]\ns3 =\n  endpoint_url = https://127.0.0.1:4\n"
	if err := os.WriteFile(config, []byte(profiles), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_CONFIG_FILE", config)
	for _, c := range []struct{ variable, value, query, want, former string }{
		{variable: "AWS_ENDPOINT_URL", value: "https://id:hunter2@127.0.0.1:1/", want: " at 127.0.0.1:1"},
		{variable: "AWS_ENDPOINT_URL_S3", value: "https://127.0.0.1:2", want: " at 127.0.0.1:2"},
		{variable: "AWS_PROFILE", value: "plain", want: " at 127.0.0.1:3"},
		{variable: "AWS_PROFILE", value: "nested", want: " at 127.0.0.1:4"},
		{variable: "AWS_PROFILE", value: "plain", query: "endpoint=https://127.0.0.1:5/tenant/", want: " at 127.0.0.1:5/tenant", former: " at 127.0.0.1:5"},
		{variable: "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", value: "true", query: "profile=plain"},
	} {
		t.Run(c.variable, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			s := open(t, "s3://bucket/folder?"+c.query)
			got := []string{s.Location(), s.FormerLocation()}
			if !slices.Equal(got, []string{"s3://bucket/folder" + c.want, "s3://bucket/folder" + c.former}) {
				t.Errorf("got %q", got)
			}
		})
	}
}
