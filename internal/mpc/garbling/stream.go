package garbling

import (
	"encoding/binary"
	"fmt"

	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// Labels travel to the evaluator in two streams. It acknowledges what it has read with empty messages, so that a sender
// that is faster than the network cannot fill anyone's memory.
const (
	// pieceLabels is how many go in a message. It is small, so that a relay can pass on a lone query's first at once.
	pieceLabels = 2000
	ackLabels   = 32 << 10
	// window keeps 300 Mbit/s flowing when an acknowledgement takes 200 ms.
	window = 16 * ackLabels

	// MaxUnread is about the most bytes that are on their way to the evaluator.
	MaxUnread = 2 * window * LabelSize
)

// Digest covers the constants that fix the messages.
func Digest() []byte { return fmt.Appendln(nil, pieceLabels, ackLabels, window) }

// A sender keeps its first error, and drops all that comes after.
type sender struct {
	ring    sharing.Ring
	piece   []label
	unacked int
	err     error
}

func (s *sender) put(l label) {
	s.piece = append(s.piece, l)
	if len(s.piece) == pieceLabels {
		s.err = s.flush()
	}
}

func (s *sender) flush() error {
	piece := s.piece
	s.piece = s.piece[:0]
	for s.err == nil && s.unacked > window {
		_, s.err = s.ring.Receive(Evaluator, 0)
		s.unacked -= ackLabels
	}
	if s.err == nil && len(piece) > 0 {
		s.err = s.ring.Send(Evaluator, bytesOf(piece))
		s.unacked += len(piece)
	}
	return s.err
}

// A receiver keeps its first error, and gives zeros from then on.
type receiver struct {
	ring    sharing.Ring
	from    int
	piece   []byte // what is left of it
	due     int    // labels, up to the sender's next flush
	unacked int
	err     error
}

// expect says how many labels the sender will put before it flushes.
func (r *receiver) expect(labels int) { r.due = labels }

func (r *receiver) next() label {
	if len(r.piece) == 0 && r.err == nil {
		r.err = r.receive()
	}
	if r.err != nil {
		return label{}
	}
	l := label{low: binary.NativeEndian.Uint64(r.piece), high: binary.NativeEndian.Uint64(r.piece[8:])}
	r.piece = r.piece[LabelSize:]
	return l
}

func (r *receiver) receive() (err error) {
	labels := min(r.due, pieceLabels)
	r.piece, err = r.ring.Receive(r.from, labels*LabelSize)
	if err != nil {
		return err
	}
	if len(r.piece) != labels*LabelSize {
		return fmt.Errorf("garbled message: got %d bytes, want %d", len(r.piece), labels*LabelSize)
	}
	r.due -= labels
	r.unacked += labels
	if r.unacked < ackLabels {
		return nil
	}
	r.unacked -= ackLabels
	return r.ring.Send(r.from, nil)
}
