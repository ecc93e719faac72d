// Package servers runs real servers on this machine alone, for tests and
// benchmarks. A server that is not installed gives an error that wraps
// [exec.ErrNotFound].
package servers

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// A Server is running until Stop is called.
type Server struct {
	URL  string
	Env  map[string]string // what a client's environment must hold to log in, and to look nowhere else
	Stop func() error
}

// SpareAddress returns an address on loopback at which nothing listens.
func SpareAddress() (string, error) {
	spare, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return spare.Addr().String(), spare.Close()
}

const s3User, s3Secret = "tester", "not-a-secret"

// S3Env returns the environment of a client of [S3]. dir is any folder with no file called "none".
func S3Env(dir string) map[string]string {
	return map[string]string{
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_ACCESS_KEY_ID":           s3User,
		"AWS_SECRET_ACCESS_KEY":       s3Secret,
		"AWS_SESSION_TOKEN":           "",
		"AWS_ENDPOINT_URL":            "",
		"AWS_ENDPOINT_URL_S3":         "",
		"AWS_PROFILE":                 "",
		"AWS_REGION":                  "",
		"AWS_DEFAULT_REGION":          "",
		"AWS_CONFIG_FILE":             filepath.Join(dir, "none"),
		"AWS_SHARED_CREDENTIALS_FILE": filepath.Join(dir, "none"),
	}
}

// S3 runs versitygw with one bucket, which is called "bucket" and kept in the folder of that name under root.
func S3(root string) (*Server, error) { return startS3(root, "http") }

// SecureS3 is [S3] over HTTPS, with the certificate and key in the given PEM files, and in a region.
func SecureS3(root, certificate, key, region string) (*Server, error) {
	server, err := startS3(root, "https", "--cert", certificate, "--key", key, "--region", region)
	if err != nil {
		return nil, err
	}
	server.Env["AWS_CA_BUNDLE"] = certificate
	server.Env["AWS_REGION"] = region
	return server, nil
}

func startS3(root, scheme string, flags ...string) (*Server, error) {
	address, err := SpareAddress()
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(filepath.Join(root, "bucket"), 0o777); err != nil {
		return nil, err
	}
	flags = append(flags, "--quiet", "--port", address, "--access", s3User, "--secret", s3Secret, "posix", root)
	cmd := exec.Command("versitygw", flags...)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	server := &Server{
		URL: scheme + "://" + address,
		Env: S3Env(root),
		Stop: func() error {
			err := cmd.Process.Kill()
			_ = cmd.Wait() // it says only that the server was killed
			return err
		},
	}
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			return server, conn.Close()
		}
		if time.Now().After(deadline) {
			_ = server.Stop()
			return nil, fmt.Errorf("versitygw did not start: %w", err)
		}
	}
}
