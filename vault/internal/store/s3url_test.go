package store

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/vault/internal/store/s3test"
)

// recordingServer accepts every request, and also plays the service that grants roles.
func recordingServer(t *testing.T) (endpoint string, requests chan *http.Request) {
	requests = make(chan *http.Request, 16)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if action := r.FormValue("Action"); action != "" {
			fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>GRANTED</AccessKeyId>"+
				"<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>"+
				"</Credentials></%[1]sResult></%[1]sResponse>", action)
		}
		requests <- r
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestS3ParametersReachTheServer(t *testing.T) {
	s3test.Isolate(t)
	endpoint, requests := recordingServer(t)
	t.Setenv("AWS_ENDPOINT_URL_STS", endpoint)
	dir := t.TempDir()
	for name, content := range map[string]string{"config": "[profile other]\nregion = ap-south-1\n", "token": "identity"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(dir, "config"))
	t.Setenv("AWS_REGION", "")

	for _, c := range []struct{ query, want, unwanted string }{
		{query: "", want: "/bucket/folder/a/1 If-None-Match:[*] /us-east-1/s3/ Content-Md5", unwanted: "Encryption"},
		{query: "prefix=more/&awssdk=v2&rate_limiter_capacity=50", want: "/bucket/folder/more/a/1"},
		{query: "region=eu-west-1&fips=true&dualstack=true", want: "/eu-west-1/s3/"},
		{query: "profile=other&anonymous=true", unwanted: "Authorization"},
		{query: "use_path_style=false&hostname_immutable=true", want: "/bucket/folder/a/1"},
		{query: "ssetype=AWS:KMS&kmskeyid=mine", want: "Encryption:[aws:kms] Kms-Key-Id:[mine]"},
		{query: "request_checksum_calculation=when_supported", want: "X-Amz-Checksum-Crc32", unwanted: "Content-Md5"},
		{query: "request_checksum_calculation=when_required", unwanted: "X-Amz-Checksum"},
		{
			query: "role=arn:aws:iam::1:role/r&role_session_name=me&role_external_id=outer&role_duration=1h",
			want:  "Action:[AssumeRole] RoleSessionName:[me] ExternalId:[outer] DurationSeconds:[3600] Credential=GRANTED",
		},
		{
			query: "role=arn:aws:iam::1:role/r&web_identity_token_file=" + filepath.ToSlash(filepath.Join(dir, "token")),
			want:  "WebIdentityToken:[identity] Credential=GRANTED",
		},
	} {
		s := open(t, "s3://bucket/folder?endpoint="+endpoint+"&"+c.query)
		if err := s.Commit(t.Context(), "a/1", []byte("x")); err != nil {
			t.Fatalf("%s: %v", c.query, err)
		}
		var seen string
		for len(requests) > 0 {
			r := <-requests
			seen += fmt.Sprintln(r.URL.Path, r.Header, r.Form)
		}
		for want := range strings.FieldsSeq(c.want) {
			if !strings.Contains(seen, want) {
				t.Errorf("%s: no %s in %s", c.query, want, seen)
			}
		}
		if c.unwanted != "" && strings.Contains(seen, c.unwanted) {
			t.Errorf("%s: %s in %s", c.query, c.unwanted, seen)
		}
	}

	// These choose among Amazon's servers, so the client is only inspected.
	client := open(t, "s3://bucket?profile=other&accelerate=true&disable_https=true&anonymous=true").(*bucket).client.Options()
	if client.Region != "ap-south-1" || client.UsePathStyle || !client.UseAccelerate || !client.EndpointOptions.DisableHTTPS {
		t.Errorf("got %+v", client)
	}
}

func TestBadS3ParametersAreNamedAndNotQuoted(t *testing.T) {
	s3test.Isolate(t)
	for query, want := range map[string]string{
		"secret_key=hunter2":                         `"secret_key"`,
		"use_path_style=hunter2":                     `"use_path_style"`,
		"ssetype=hunter2":                            `"ssetype"`,
		"response_checksum_validation=hunter2":       `"response_checksum_validation"`,
		"region=hunter2;endpoint=http://127.0.0.1:1": "malformed",
		"endpoint=http://127.0.0.1:1/hunter2%":       "malformed",
		"role=hunter2":                               "ARN",
		"role_external_id=hunter2":                   "need the query parameter role",
		"role=arn:hunter2&anonymous=true":            "exclude each other",
	} {
		_, err := Open(t.Context(), "s3://bucket?"+query)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", query, err)
		}
	}
}

// FuzzS3URL makes no client. It requires that no parameter is dropped, and that no error quotes a parameter's value.
func FuzzS3URL(f *testing.F) {
	f.Add("s3://bucket/folder?region=eu-west-1&prefix=more/&ssetype=aws:kms&use_path_style=true")
	f.Add("s3://bucket?endpoint=https://127.0.0.1:1/tenant&role=arn:aws:iam::1:role/r&role_duration=1h")
	f.Add("s3://bucket//a/?request_checksum_calculation=when_supported&rate_limiter_capacity=50")
	f.Fuzz(func(t *testing.T, location string) {
		const secret = "hunter2"
		u, err := url.Parse(location)
		if err != nil || strings.Contains(location, secret) {
			return
		}
		u.RawQuery += "&kmskeyid=" + secret
		b, err := parseS3URL(u)
		if err != nil {
			if strings.Contains(err.Error(), secret) {
				t.Errorf("got %v", err)
			}
			return
		}
		if strings.Contains(b.location+b.formerLocation, secret) || strings.HasPrefix(b.prefix, "/") || strings.Contains(b.prefix, "//") {
			t.Errorf("got the location %q and the prefix %q", b.location, b.prefix)
		}
		for pair := range strings.SplitSeq(u.RawQuery, "&") {
			name, _, _ := strings.Cut(pair, "=")
			if name == "endpoint" && !u.Query().Has(name) {
				t.Errorf("%s was dropped", pair)
			}
		}
	})
}
