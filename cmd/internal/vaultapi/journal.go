package vaultapi

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/vault"
)

const (
	keyHeader   = "Idempotency-Key"
	maxKeyBytes = 255
	keyLifetime = 24 * time.Hour
	lockName    = "lock"
)

// A writeID tells a repeated request from a new one.
type writeID struct {
	key     string // a hash of the caller's name and key
	request []byte // a MAC under the key, which is not stored, so that a record cannot confirm a guess at the rows
}

// identify returns nil if a request has no key.
func identify(r *http.Request, caller string, body []byte) (*writeID, error) {
	keys := r.Header.Values(keyHeader)
	if keys == nil {
		return nil, nil
	}
	if len(keys) > 1 || keys[0] == "" || len(keys[0]) > maxKeyBytes {
		return nil, httpserver.BadRequest.Errorf("send one %s, of 1 to %d random characters", keyHeader, maxKeyBytes)
	}
	mac := hmac.New(sha256.New, []byte(keys[0]))
	fmt.Fprintf(mac, "%s?%s\n", r.URL.Path, r.URL.Query().Encode())
	mac.Write(body)
	return &writeID{key: fmt.Sprintf("%x", sha256.Sum256([]byte(caller+"\n"+keys[0]))), request: mac.Sum(nil)}, nil
}

// A journal remembers the writes that came with keys, each in a file of the vault's state directory. Any number of
// servers may share it.
type journal struct{ vault *vault.Vault }

// A record is on disk before its write begins, and gets its receipt before the client does.
type record struct {
	Request []byte   `json:"request"`
	Base    string   `json:"base"` // the vault's version when the write began
	Receipt *receipt `json:"receipt,omitempty"`
}

func (j journal) folder() string { return j.vault.StatePath("writes") }

// once makes a change, unless it has been made already, or may have been.
func (j journal) once(ctx context.Context, id *writeID, do change) (receipt, error) {
	if err := disk.MakeFolder(j.folder()); err != nil {
		return receipt{}, err
	}
	lock := flock.New(filepath.Join(j.folder(), lockName))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return receipt{}, err
	}
	defer lock.Close()

	path := filepath.Join(j.folder(), id.key)
	earlier, err := readRecord(path)
	if err != nil {
		return receipt{}, err
	}
	if earlier != nil && !hmac.Equal(earlier.Request, id.request) {
		return receipt{}, keyReused.Errorf("this %s came before with another request; give each write a new one", keyHeader)
	}
	// Even a repeat needs the newest version: its client may read next, and another server may have made the change.
	if err := j.vault.Refresh(ctx); err != nil {
		return receipt{}, notNewest(err)
	}
	if earlier != nil && earlier.Receipt != nil {
		return *earlier.Receipt, nil
	}
	begun := record{Request: id.request, Base: j.vault.Version()}
	if earlier != nil && earlier.Base != begun.Base {
		return receipt{}, outcomeUnknown.Errorf("the first try of this write was cut short, and the vault has changed since; " +
			"see whether it was made, and if not, send it with a new key")
	}
	return begun.attempt(ctx, path, do)
}

// attempt makes a change, and keeps its record at a path.
func (r record) attempt(ctx context.Context, path string, do change) (receipt, error) {
	if err := r.save(path); err != nil {
		return receipt{}, err
	}
	done, err := do(ctx)
	if err != nil {
		if failureOf(err).Kind != vaultFailed { // every other kind of failure changes nothing
			_ = os.Remove(path)
		}
		return receipt{}, err
	}
	r.Receipt = new(done)
	r.Receipt.Notes = nil // they name columns
	// The client must hear that its write was made. If this fails, the first record still keeps a retry from repeating it.
	_ = r.save(path)
	return done, nil
}

func (r record) save(path string) error {
	return disk.Replace(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(r) })
}

// readRecord returns nil if there is none.
func readRecord(path string) (*record, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r := new(record)
	if err := json.Unmarshal(text, r); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return r, nil
}

// expire removes the records that have outlived their keys.
func (j journal) expire() error {
	files, err := os.ReadDir(j.folder())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		info, statErr := file.Info()
		if statErr == nil && file.Name() != lockName && time.Since(info.ModTime()) > keyLifetime {
			err = errors.Join(err, os.RemoveAll(filepath.Join(j.folder(), file.Name())))
		}
	}
	return err
}
