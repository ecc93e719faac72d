package vault

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/hushknn/hushknn/internal/seal"
	"github.com/hushknn/hushknn/internal/traffic"
	"github.com/hushknn/hushknn/vault/internal/localcopy"
)

const (
	objectFolder  = "objects"
	restoreAdvice = "restore it from a copy of the store"
)

// A ref names an object and opens it. Each object has a key of its own, so no other bytes can pass for it.
type ref struct {
	hash [sha256.Size]byte // of the stored bytes
	key  seal.Key
	size int
}

func (r ref) name() string { return objectFolder + "/" + hex.EncodeToString(r.hash[:]) }

func compareNames(a, b ref) int { return bytes.Compare(a.hash[:], b.hash[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (r ref) MarshalText() ([]byte, error) {
	packed := binary.LittleEndian.AppendUint32(slices.Concat(r.hash[:], r.key[:]), uint32(r.size))
	return base64.RawStdEncoding.AppendEncode(nil, packed), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *ref) UnmarshalText(text []byte) error {
	packed, err := base64.RawStdEncoding.AppendDecode(nil, text)
	if err != nil || len(packed) != len(r.hash)+len(r.key)+4 {
		return errors.New("malformed reference")
	}
	packed = packed[copy(r.hash[:], packed):]
	packed = packed[copy(r.key[:], packed):]
	size := binary.LittleEndian.Uint32(packed)
	if size > seal.MaxMessage+seal.Overhead {
		return errors.New("a reference to too large an object")
	}
	r.size = int(size)
	return nil
}

// get fetches a file, and counts it.
func (v *Vault) get(ctx context.Context, name string, limit int, buffer []byte) ([]byte, error) {
	start := time.Now()
	data, err := v.store.Get(ctx, name, limit, buffer)
	traffic.Record(ctx, len(data), time.Since(start))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %s is not in the store; %s", ErrMissing, name, restoreAdvice)
	}
	return data, err
}

// download returns an object's bytes from the store, in the buffer if that has room for one byte more than the object.
func (v *Vault) download(ctx context.Context, r ref, buffer []byte) ([]byte, error) {
	name := r.name()
	sealed, err := v.get(ctx, name, r.size+1, buffer)
	if err == nil && len(sealed) < r.size {
		return nil, fmt.Errorf("%w: %s was truncated or swapped, and has %d of its %d bytes; %s",
			ErrDamaged, name, len(sealed), r.size, restoreAdvice)
	}
	return sealed, err
}

// downloadChecked returns an object's bytes from the store, if they match the hash that names them.
func (v *Vault) downloadChecked(ctx context.Context, o localcopy.Object) ([]byte, error) {
	r := ref{hash: o.Hash, size: o.Size}
	sealed, err := v.download(ctx, r, nil)
	if err == nil && sha256.Sum256(sealed) != r.hash {
		return nil, r.errAltered()
	}
	return sealed, err
}

func (r ref) errAltered() error {
	return fmt.Errorf("%w: %s was altered or swapped; %s", ErrDamaged, r.name(), restoreAdvice)
}

// open decrypts in place the bytes that the store gave for an object.
func (r ref) open(sealed []byte) ([]byte, error) {
	content, err := r.key.Open(sealed, nil)
	if err != nil {
		return nil, r.errAltered()
	}
	return content, nil
}

// fetchStored returns an object's content from the store, whatever the local copy has. It uses the buffer as download does.
func (v *Vault) fetchStored(ctx context.Context, r ref, buffer []byte) ([]byte, error) {
	sealed, err := v.download(ctx, r, buffer)
	if err != nil {
		return nil, err
	}
	return r.open(sealed)
}

// fetch returns an object's content, from the local copy if that has it. Otherwise it asks the store for just that
// object, so it is not for one that a query has chosen: see prefetch.go. Success does not show that the store has it.
func (v *Vault) fetch(ctx context.Context, r ref) ([]byte, error) {
	if v.local == nil {
		return v.fetchStored(ctx, r, nil)
	}
	if content, err := v.local.open(r, nil); err == nil {
		return content, nil
	}
	sealed, err := v.downloadChecked(ctx, r.object())
	if err != nil {
		return nil, err
	}
	_ = v.local.Keep(r.hash, sealed) // to fetch it again would show the store nothing
	return r.open(sealed)
}

// fetchInto passes an object's content to a parser.
func (v *Vault) fetchInto(ctx context.Context, r ref, parse func([]byte) error) error {
	content, err := v.fetch(ctx, r)
	if err != nil {
		return err
	}
	return malformed(r, parse(content))
}

func (v *Vault) fetchJSON(ctx context.Context, r ref, value any) error {
	return v.fetchInto(ctx, r, func(content []byte) error { return json.Unmarshal(content, value) })
}

// malformed names an object that opened but made no sense, if err is not nil.
func malformed(r ref, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %s: %w", ErrDamaged, r.name(), err)
}
