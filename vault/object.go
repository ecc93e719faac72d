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
	r.size = int(binary.LittleEndian.Uint32(packed))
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

// fetch returns an object's content, in the buffer if that has room for one byte more than the object.
func (v *Vault) fetch(ctx context.Context, r ref, buffer []byte) ([]byte, error) {
	name := r.name()
	sealed, err := v.get(ctx, name, r.size+1, buffer)
	if err != nil {
		return nil, err
	}
	if len(sealed) < r.size {
		return nil, fmt.Errorf("%w: %s was truncated or swapped, and has %d of its %d bytes; %s", ErrDamaged, name, len(sealed), r.size, restoreAdvice)
	}
	content, err := r.key.Open(sealed, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: %s was altered or swapped; %s", ErrDamaged, name, restoreAdvice)
	}
	return content, nil
}

// fetchInto passes an object's content to a parser.
func (v *Vault) fetchInto(ctx context.Context, r ref, parse func([]byte) error) error {
	content, err := v.fetch(ctx, r, nil)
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
