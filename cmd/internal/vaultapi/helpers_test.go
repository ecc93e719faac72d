package vaultapi

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/httpserver/spectest"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

const testToken = "0123456789abcdef"

var spec = sync.OnceValue(func() spectest.Spec { return spectest.Load(openAPI) })

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig is a vault in a directory, served on a socket.
type rig struct {
	testing.TB
	*Server
	config vault.Config
	url    string
}

func text(rows string) table.Source {
	return table.Source{Path: "rows", Input: strings.NewReader(rows)}
}

func newRig(t testing.TB, rows, idColumn string, options vault.Options) *rig {
	dir := t.TempDir()
	config := vault.Config{Key: filepath.Join(dir, "key"), Store: filepath.Join(dir, "store"), CacheBytes: 16 << 20}
	if err := vault.GenerateKey(config.Key); err != nil {
		t.Fatal(err)
	}
	source := text(rows)
	source.ID = idColumn
	v, _, err := vault.Build(t.Context(), config, source, options)
	if err != nil {
		t.Fatal(err)
	}
	_ = v.Close()
	return serve(t, config, Options{Poll: time.Hour})
}

func open(t testing.TB, config vault.Config) *vault.Vault {
	v := must(vault.Open(t.Context(), config))
	t.Cleanup(func() { _ = v.Close() })
	return v
}

func serve(t testing.TB, config vault.Config, options Options) *rig {
	gate := must(access.Listen("vault", "127.0.0.1:0", access.Rules{Token: testToken}))
	r := &rig{TB: t, Server: NewServer(open(t, config), gate, nil, options, zerolog.Nop()), config: config, url: gate.URL()}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- r.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return r
}

// patients has one feature, age.
func patients(t testing.TB) *rig {
	const rows = "patient,age,ward,risk,notes\np1,30,icu,low,young\np2,41.50,icu,low,\"two, words\"\np3,45,night,high,\n=p4,60,day,high,=1+1\n"
	return newRig(t, rows, "patient", vault.Options{Scaling: "none", Hints: table.Hints{Label: "risk", Ignore: []string{"ward", "notes"}, NoPerson: true}})
}

// documents has vectors of three numbers, with ids and cells.
func documents(t testing.TB) *rig {
	return newRig(t, "name,text,embedding\na,first,\"[1, 0, 0]\"\nb,second,\"[0, 1.5, 0]\"\n", "name", vault.Options{})
}

// points has vectors of three numbers, and nothing else.
func points(t testing.TB) *rig {
	return newRig(t, "embedding\n\"[1, 0, 0]\"\n\"[0, 1.5, 0]\"\n", "", vault.Options{})
}

// array returns a .npy file of float32 that claims a shape.
func array(shape string, values ...float32) string {
	header := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%s), }\n", shape)
	file := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
	return string(must(binary.Append(append(file, header...), binary.LittleEndian, values)))
}

var (
	asCSV   = []string{"Content-Type", httpserver.TypeCSV}
	asArray = []string{"Content-Type", httprows.TypeArray}
)

type reply struct {
	testing.TB
	request string
	status  int
	header  http.Header
	body    string
}

func (r *rig) post(target, body string, headers ...string) reply {
	r.Helper()
	return r.do(http.MethodPost, target, body, headers...)
}

// do sends JSON with the token, unless the headers say otherwise. It holds every reply to the OpenAPI file.
func (r *rig) do(method, target, body string, headers ...string) reply {
	r.Helper()
	request := must(http.NewRequest(method, r.url+target, strings.NewReader(body)))
	request.Close = true
	request.Header.Set("Authorization", "Bearer "+testToken)
	request.Header.Set("Content-Type", httpserver.TypeJSON)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	got := reply{TB: r.TB, request: fmt.Sprintf("%.100s %.100q", target, body), status: response.StatusCode, header: response.Header}
	got.body = string(must(io.ReadAll(response.Body)))
	if err := spec().CheckReply(request, got.status, got.header, got.body); err != nil {
		r.Errorf("%s: %v", got.request, err)
	}
	return got
}

func (r reply) want(body string) {
	r.Helper()
	if r.status != http.StatusOK || strings.TrimSpace(r.body) != body {
		r.Errorf("%s:\n got %d %s\nwant %s", r.request, r.status, r.body, body)
	}
}

func (r reply) wantFailure(kind httpserver.Kind, words string) {
	r.Helper()
	var body httpserver.ErrorBody
	_ = json.Unmarshal([]byte(r.body), &body)
	if r.status != kind.Status || body.Error.Code != kind.Code || !strings.Contains(body.Error.Message, words) {
		r.Errorf("%s:\n got %d %.300s\nwant %v with %q", r.request, r.status, r.body, kind, words)
	}
}

// wantRows counts them as a new client of the store would.
func (r *rig) wantRows(rows int) {
	r.Helper()
	if got := open(r.TB, r.config).Info().Rows; got != rows {
		r.Errorf("the vault has %d rows, want %d", got, rows)
	}
}
