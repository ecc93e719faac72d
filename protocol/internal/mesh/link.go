package mesh

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/protocol/internal/lull"
)

// A stream is the part of a libp2p stream that a link uses.
type stream interface {
	io.ReadWriter
	Reset() error
}

// A link carries frames between a slave and the hub, or from one slave to another.
//
// Nothing that sends on a link waits for the network, and nothing that handles a frame does. So no two parties can wait for
// each other, and a slow party holds up only the batches that it is in.
//
// Frames that steer batches leave first, and in order. Then the batches take turns, a frame each, as their class allows.
type link struct {
	stream stream
	lull   *lull.Lull

	mu            sync.Mutex
	ready         sync.Cond // signalled when there is a frame to write, or the link has closed
	steering      queue
	turns         []*turn
	window        window
	awaitsLullEnd bool // whether a goroutine will signal the end of the lull
	closed        error
	// unconfirmed has, once the link has closed, each batch of which a data frame may not have arrived.
	unconfirmed map[batchID]bool
}

// A turn holds one batch's data frames, of which there is at least one.
type turn struct {
	batch batchID
	class class
	queue
}

// maxSteering is far more steering frames than wait for a peer that is reading at all.
const maxSteering = 4096

var errNotReading = errors.New("it has stopped reading")

func newLink(s stream, quiet *lull.Lull) *link {
	l := &link{stream: s, lull: quiet, window: newWindow()}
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
		l.turns = append(l.turns, &turn{batch: f.batch, class: f.class})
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
		if f.kind == kindAck {
			l.acknowledged(f.batch.number)
			f.free()
			continue
		}
		// A frame is acknowledged only once it has been taken, and by then it may have been freed.
		isData := f.kind == kindData
		size := len(f.bytes)
		if err := handle(f); err != nil {
			return err
		}
		if isData {
			l.acknowledge(size)
		}
	}
}

// acknowledged opens the window, now that the other end has read so many bytes of data frames.
func (l *link) acknowledged(count uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.window.acknowledge(count)
	if len(l.turns) > 0 {
		l.ready.Signal()
	}
}

// acknowledge tells the other end of a data frame, if that is due. Only the reader calls it.
func (l *link) acknowledge(size int) {
	if count, due := l.window.receive(size); due {
		_ = l.send(newFrame(header{kind: kindAck, batch: batchID{number: count}}, 0))
	}
}

// write gathers small frames that are waiting into one write.
func (l *link) write() error {
	out := bufio.NewWriterSize(l.stream, 16<<10)
	for {
		f, ok, err := l.next(out.Buffered() == 0)
		switch {
		case err != nil:
		case !ok:
			err = out.Flush()
		default:
			_, err = out.Write(f.bytes)
			f.free()
		}
		if err != nil {
			return err
		}
	}
}

// next returns the frame whose turn it is. If there is none, it waits for one only if told to.
func (l *link) next(wait bool) (f frame, ok bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.closed == nil {
		f, ok = l.steering.pop()
		if ok {
			return f, true, nil
		}
		if at := l.choose(); at >= 0 {
			return l.takeTurn(at), true, nil
		}
		if !wait {
			return frame{}, false, nil
		}
		l.ready.Wait()
	}
	return frame{}, false, l.closed
}

// choose returns the position of the batch that may send next, or -1.
func (l *link) choose() int {
	at := slices.IndexFunc(l.turns, func(t *turn) bool { return t.class == urgent })
	if at >= 0 || len(l.turns) == 0 || !l.window.isOpen() {
		return at
	}
	over := l.lull.Over()
	if over == nil {
		return 0
	}
	if !l.awaitsLullEnd {
		l.awaitsLullEnd = true
		go l.wakeAfter(over)
	}
	return slices.IndexFunc(l.turns, func(t *turn) bool { return t.class != bulk })
}

func (l *link) wakeAfter(over <-chan struct{}) {
	<-over
	l.mu.Lock()
	defer l.mu.Unlock()
	l.awaitsLullEnd = false
	l.ready.Signal()
}

func (l *link) takeTurn(at int) frame {
	taken := l.turns[at]
	f, _ := taken.pop()
	l.window.send(f.batch, len(f.bytes))
	l.turns = slices.Delete(l.turns, at, at+1)
	if len(taken.frames) > 0 {
		l.turns = append(l.turns, taken)
	}
	return f
}

// close ends the link with a cause, unless it has ended. It does not wait.
func (l *link) close(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeLocked(cause)
}

func (l *link) hasEnded() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.closed != nil
}

func (l *link) closeLocked(cause error) {
	if l.closed != nil {
		return
	}
	l.closed = cause
	l.steering.free()
	l.unconfirmed = make(map[batchID]bool)
	for _, m := range l.window.unacked {
		l.unconfirmed[m.batch] = true
	}
	for _, t := range l.turns {
		l.unconfirmed[t.batch] = true
		t.free()
	}
	l.turns = nil
	l.ready.Signal()
	go func() { _ = l.stream.Reset() }() // which waits for its turn on the connection
}
