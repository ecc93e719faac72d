// Package wire holds the federation's messages and their framing.
package wire

//go:generate go build -o protoc-gen-go google.golang.org/protobuf/cmd/protoc-gen-go
//go:generate protoc --plugin=protoc-gen-go --go_out=paths=source_relative:. wire.proto
//go:generate rm protoc-gen-go

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	pool "github.com/libp2p/go-buffer-pool"
	"google.golang.org/protobuf/proto"

	"github.com/hushknn/hushknn/ecdh"
)

// Limits on a frame's body, checked before any of it is read.
const (
	MaxHello   = 64 << 10
	MaxMessage = 64 << 20
)

const headerSize = 4 // the body's length, big-endian

// ErrTooLarge reports a frame over its limit.
var ErrTooLarge = errors.New("a message is over the size limit")

// A Cipher seals and opens one link's frames, in place and in order.
type Cipher interface {
	Seal(dst, message []byte) []byte
	Open(dst, sealed []byte) ([]byte, error)
}

var _ Cipher = (*ecdh.Channel)(nil)

// Plain is the Cipher that leaves frames to the connection's TLS.
type Plain struct{}

// Seal returns the message.
func (Plain) Seal(_, message []byte) []byte { return message }

// Open returns the message.
func (Plain) Open(_, sealed []byte) ([]byte, error) { return sealed, nil }

// Write sends m as one frame and returns the frame's size.
func Write(w io.Writer, cipher Cipher, m proto.Message) (int, error) {
	size := proto.Size(m) + ecdh.Overhead
	if size > MaxMessage {
		return 0, fmt.Errorf("%w: %d bytes", ErrTooLarge, size)
	}
	frame := pool.Get(headerSize + size)
	defer pool.Put(frame)

	body, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(frame[headerSize:headerSize], m)
	if err != nil {
		return 0, err
	}
	body = cipher.Seal(body[:0], body)
	binary.BigEndian.PutUint32(frame, uint32(len(body)))
	return w.Write(frame[:headerSize+len(body)])
}

// Read receives one frame of at most limit bytes into m.
func Read(r io.Reader, cipher Cipher, limit uint32, m proto.Message) error {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(header[:])
	if size > limit {
		return fmt.Errorf("%w: %d bytes", ErrTooLarge, size)
	}
	body := pool.Get(int(size))
	defer pool.Put(body)

	if _, err := io.ReadFull(r, body); err != nil {
		return err
	}
	message, err := cipher.Open(body[:0], body)
	if err != nil {
		return err
	}
	return proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(message, m)
}
