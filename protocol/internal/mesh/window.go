package mesh

import "time"

// A window bounds the bytes that are on their way along a link, to little more than keeps it busy. Anything beyond that would
// only wait in the buffers of yamux, the kernel and any proxy, where a small batch could not overtake it.
//
// The receiver acknowledges what it has read. The window doubles in each round trip while acknowledgements come about as soon
// as they ever have, grows slowly once they begin to lag, and shrinks while they are late.
type window struct {
	size        int
	sent, acked uint64
	unacked     []sentFrame
	fastest     time.Duration // of all round trips

	received, told uint64
}

// A sentFrame is one that has yet to be acknowledged.
type sentFrame struct {
	batch   batchID
	end     uint64 // the count of bytes sent, with this frame
	at      time.Time
	crowded bool // whether half the window was in use
}

const (
	minWindow = maxFrame
	maxWindow = 16 << 20
	// ackEvery is below minWindow, so that a full window is always acknowledged.
	ackEvery = maxFrame / 2
	// queueing is how long a frame may wait, beyond a tenth of the fastest round trip, before the window shrinks. It is
	// less than most routers' buffers hold, since a lost packet costs a long link far more than a wait does.
	queueing = 40 * time.Millisecond
)

func newWindow() window { return window{size: 2 * minWindow, fastest: time.Hour} }

func (w *window) isOpen() bool { return w.sent-w.acked < uint64(w.size) }

func (w *window) send(batch batchID, bytes int) {
	w.sent += uint64(bytes)
	w.unacked = append(w.unacked, sentFrame{batch: batch, end: w.sent, at: time.Now(), crowded: w.sent-w.acked >= uint64(w.size/2)})
}

// acknowledge takes the peer's count of the bytes that it has read.
func (w *window) acknowledge(count uint64) {
	var last sentFrame
	for len(w.unacked) > 0 && w.unacked[0].end <= count {
		last = w.unacked[0]
		w.unacked = w.unacked[1:]
	}
	if last.end == 0 {
		return
	}
	bytes := int(last.end - w.acked)
	w.acked = last.end
	trip := time.Since(last.at)
	w.fastest = min(w.fastest, trip)
	queued := trip - w.fastest
	target := w.fastest/10 + queueing
	switch {
	case queued > target:
		w.size = max(w.size-bytes/4, minWindow)
	case last.crowded && queued < target/2:
		w.size = min(w.size+bytes, maxWindow)
	case last.crowded:
		w.size = min(w.size+bytes/8, maxWindow)
	}
}

// receive counts a frame that has been read, and reports whether it is time to tell the peer the count.
func (w *window) receive(bytes int) (count uint64, due bool) {
	w.received += uint64(bytes)
	if w.received-w.told < ackEvery {
		return 0, false
	}
	w.told = w.received
	return w.received, true
}
