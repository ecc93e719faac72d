package mesh

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"sync"
)

// A stream is the part of a libp2p stream that a link uses.
type stream interface {
	io.ReadWriter
	Reset() error
}

// A link carries frames between a slave and the hub.
//
// Nothing that sends on a link waits for the network, and nothing that handles a frame does. So no two parties can wait for
// each other, and a slow party holds up only the batches that it is in.
//
// Frames that steer batches leave first, and in order. Then the batches take turns, a frame each.
type link struct {
	stream stream

	mu       sync.Mutex
	ready    sync.Cond // signalled when there is a frame to write, or the link has closed
	steering queue
	turns    []*turn
	closed   error
}

// A turn holds one batch's data frames, of which there is at least one.
type turn struct {
	batch batchID
	queue
}

// maxSteering is far more steering frames than wait for a peer that is reading at all.
const maxSteering = 4096

var errNotReading = errors.New("it has stopped reading")

func newLink(s stream) *link {
	l := &link{stream: s}
	l.ready.L = &l.mu
	return l
}

// send queues a frame. An error means that the frame's batch has too much waiting. A link that has failed drops frames in
// silence, since serve reports that.
func (l *link) send(f frame) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.steering.frames) >= maxSteering {
		l.closeLocked(errNotReading)
	}
	if l.closed != nil {
		f.free()
		return nil
	}
	l.ready.Signal()
	if f.kind != kindData {
		return l.steering.push(f)
	}
	at := l.turnOf(f.batch)
	if at < 0 {
		at = len(l.turns)
		l.turns = append(l.turns, &turn{batch: f.batch})
	}
	return l.turns[at].push(f)
}

// discard drops the data frames of a batch that has ended.
func (l *link) discard(batch batchID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if at := l.turnOf(batch); at >= 0 {
		l.turns[at].free()
		l.turns = slices.Delete(l.turns, at, at+1)
	}
}

func (l *link) turnOf(batch batchID) int {
	return slices.IndexFunc(l.turns, func(t *turn) bool { return t.batch == batch })
}

// serve writes what is sent, and hands each frame that arrives to handle, until either fails or the link is closed.
// It returns the first cause.
func (l *link) serve(handle func(frame) error) error {
	var writing sync.WaitGroup
	writing.Go(func() { l.close(l.write()) })
	l.close(l.read(handle))
	writing.Wait()
	return l.closed
}

func (l *link) read(handle func(frame) error) error {
	scratch := make([]byte, headerSize)
	for {
		f, err := readFrame(l.stream, scratch)
		if err != nil {
			return err
		}
		if err := handle(f); err != nil {
			return err
		}
	}
}

// write gathers small frames that are waiting into one write.
func (l *link) write() error {
	out := bufio.NewWriterSize(l.stream, 16<<10)
	for {
		f, more, err := l.next()
		if err != nil {
			return err
		}
		_, err = out.Write(f.bytes)
		f.free()
		if err == nil && !more {
			err = out.Flush()
		}
		if err != nil {
			return err
		}
	}
}

// next waits for the frame whose turn it is, and says whether another is waiting.
func (l *link) next() (f frame, more bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.idle() && l.closed == nil {
		l.ready.Wait()
	}
	if l.closed != nil {
		return frame{}, false, l.closed
	}
	f, steers := l.steering.pop()
	if !steers {
		first := l.turns[0]
		f, _ = first.pop()
		l.turns = slices.Delete(l.turns, 0, 1)
		if len(first.frames) > 0 {
			l.turns = append(l.turns, first)
		}
	}
	return f, !l.idle(), nil
}

func (l *link) idle() bool { return len(l.steering.frames) == 0 && len(l.turns) == 0 }

// close ends the link with a cause, unless it has ended. It does not wait.
func (l *link) close(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeLocked(cause)
}

func (l *link) closeLocked(cause error) {
	if l.closed != nil {
		return
	}
	l.closed = cause
	l.steering.free()
	for _, t := range l.turns {
		t.free()
	}
	l.turns = nil
	l.ready.Signal()
	go func() { _ = l.stream.Reset() }() // which waits for its turn on the connection
}
