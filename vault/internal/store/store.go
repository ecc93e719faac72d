// Package store keeps named bytes in a directory or an S3 bucket. It knows nothing of what they mean.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// A Store holds files under slash-separated names. It is safe for concurrent use.
type Store interface {
	// Get returns a file's contents, or only the first limit bytes, reusing the memory of buf.
	// The error for a file that is absent matches fs.ErrNotExist.
	Get(ctx context.Context, name string, limit int, buf []byte) ([]byte, error)
	// Put writes a file under a new name. If it fails, a part of the file may be left under the name.
	Put(ctx context.Context, name string, data []byte) error
	// Commit writes a file whole or not at all, and only once every finished Put would survive a power cut.
	// The error for a name that is taken matches fs.ErrExist.
	Commit(ctx context.Context, name string, data []byte) error
	// Replace writes a file whole or not at all, in place of any that has its name. The name is never free meanwhile.
	Replace(ctx context.Context, name string, data []byte) error
	// List returns the base names of the files in a folder, of which an absent folder has none.
	List(ctx context.Context, folder string) ([]string, error)
	// Delete removes a file, if it is there.
	Delete(ctx context.Context, name string) error
	// Location names the store in a standard form that holds no credentials.
	Location() string
	// FormerLocation is what the first release called the store. That name left out a server which the environment or
	// a profile gave, and the path of any endpoint, so several stores may share it.
	FormerLocation() string
	// Remote reports whether another machine sees what is read: a server, or that of a network mount.
	Remote() bool
	// Readers returns how many calls of Get are worth making at once.
	Readers() int
	Close() error
}

var errBadURL = errors.New("the store's URL is malformed, or holds credentials, " +
	"which go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")

// Open returns the store at a path, a file:// URL or an s3://bucket/folder URL. It creates nothing.
func Open(ctx context.Context, location string) (Store, error) {
	if location == "" {
		return nil, errors.New("the store is not named")
	}
	if !strings.Contains(location, "://") {
		return openDirectory(location)
	}
	u, err := url.Parse(location)
	switch {
	case err != nil || u.User != nil: // the parser's own message might quote a secret
		return nil, errBadURL
	case u.Scheme == "s3":
		return openS3(ctx, u)
	case u.Scheme != "file":
		return nil, fmt.Errorf("a store is a directory, file:///directory or s3://bucket/folder, not %s://", u.Scheme)
	case u.Host == ".":
		return openDirectory("." + u.Path)
	case u.Host != "" && u.Host != "localhost" || u.Path == "":
		return nil, fmt.Errorf("%s names no local directory; write file:///absolute/path or a plain path", location)
	case filepath.VolumeName(u.Path[1:]) != "": // file:///C:/vault
		return openDirectory(u.Path[1:])
	}
	return openDirectory(u.Path)
}

// read fills buf with the first limit of the size bytes in r.
func read(r io.Reader, size int64, limit int, buf []byte) ([]byte, error) {
	n := int(min(size, int64(limit)))
	buf = slices.Grow(buf[:0], n)[:n]
	_, err := io.ReadFull(r, buf)
	return buf, err
}
