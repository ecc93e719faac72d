// Package spool sets bytes aside while more of them are handled than memory holds.
package spool

import (
	"bytes"
	"fmt"
	"os"
	"sync"

	"github.com/hushknn/hushknn/internal/seal"
)

// memoryLimit is how much a spool holds before it needs a file.
const memoryLimit = 8 << 20

// A Spool keeps pieces in memory at first, then in a temporary file under a key that never leaves the process.
// The zero Spool is ready, and safe for concurrent use.
type Spool struct {
	mu     sync.Mutex
	held   int
	file   *os.File
	key    seal.Key
	length int64
}

// A Piece names some bytes in a spool.
type Piece struct {
	held   []byte
	offset int64
	length int
}

// Len returns the number of bytes in the piece.
func (p Piece) Len() int { return p.length }

// Add sets a copy of data aside.
func (s *Spool) Add(data []byte) (Piece, error) {
	if len(data) > seal.MaxMessage {
		return Piece{}, fmt.Errorf("%d MiB are too many to handle in one piece", len(data)>>20)
	}
	size := len(data) + seal.Overhead
	offset, err := s.reserve(size)
	if err == nil && offset < 0 {
		return Piece{held: bytes.Clone(data), offset: offset, length: len(data)}, nil
	}
	if err == nil {
		_, err = s.file.WriteAt(s.key.SealTo(size, data, nil), offset)
	}
	if err != nil {
		return Piece{}, fmt.Errorf("%w; set TMPDIR to a directory with more room", err)
	}
	return Piece{offset: offset, length: len(data)}, nil
}

// reserve returns a place in the file for size bytes, or -1 if memory has room.
func (s *Spool) reserve(size int) (offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held+size <= memoryLimit {
		s.held += size
		return -1, nil
	}
	if s.file == nil {
		s.file, err = os.CreateTemp("", "hushknn-spool-")
		if err != nil {
			return 0, err
		}
		s.key = seal.GenerateKey()
		_ = os.Remove(s.file.Name()) // so that even a killed process leaves nothing, where the system allows it
	}
	offset = s.length
	s.length += int64(size)
	return offset, nil
}

// Get returns a piece's bytes, which the caller must not change.
func (s *Spool) Get(p Piece) ([]byte, error) {
	if p.offset < 0 {
		return p.held, nil
	}
	sealed := make([]byte, p.length+seal.Overhead)
	if _, err := s.file.ReadAt(sealed, p.offset); err != nil {
		return nil, err
	}
	return s.key.Open(sealed, nil)
}

// Close discards the file. It may be called more than once.
func (s *Spool) Close() {
	if s.file != nil {
		s.file.Close()
		_ = os.Remove(s.file.Name())
		s.file = nil
	}
}
