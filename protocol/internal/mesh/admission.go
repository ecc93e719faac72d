package mesh

import (
	"slices"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

// The hub starts a batch only when there is memory for it. Until then no site has heard of it, so it has cost nothing.
// It decides for everyone because parties that each chose which batch to start next could wait for each other for ever.

// SmallBatch is the most queries in a batch that goes ahead of larger ones.
const SmallBatch = 8

// A lane is a kind of batch that has its own memory and its own queue, so that the small never wait for the large.
type lane uint8

const (
	smallLane lane = iota
	largeLane
	lanes
)

func (j *Job) memory(count int) int {
	if j.Memory == nil {
		return 0
	}
	return j.Memory(count)
}

func (j *Job) lane(count int) lane {
	if count <= SmallBatch && j.memory(count) <= room[smallLane] {
		return smallLane
	}
	return largeLane
}

// room is how much memory each lane's batches may take at any one party. A batch that needs more than either runs
// alone in the large one.
var room = [lanes]int{smallLane: 56 << 20, largeLane: 144 << 20}

// A line is the batches of one lane.
type line struct {
	waiting []*relayed // in order of arrival
	used    int
	usedBy  [exchange.LastSlave + 1]int // by asker
}

// next returns the first waiting batch of the asker that is using least, if there is room for it.
func (l *line) next(room int) *relayed {
	if len(l.waiting) == 0 {
		return nil
	}
	b := slices.MinFunc(l.waiting, func(a, b *relayed) int { return l.usedBy[a.id.asker] - l.usedBy[b.id.asker] })
	own := l.usedBy[b.id.asker]
	switch {
	case b.memory == 0: // it needs no room
	case l.used > 0 && l.used+b.memory > room:
		return nil
	case own > 0 && len(b.job.Askers) > 1 && own+b.memory > room/4*3: // so that an asker who stalls leaves the others room
		return nil
	}
	return b
}

func (l *line) use(b *relayed, sign int) {
	l.used += sign * b.memory
	l.usedBy[b.id.asker] += sign * b.memory
}

func (l *line) remove(b *relayed) {
	l.waiting = slices.DeleteFunc(l.waiting, func(other *relayed) bool { return other == b })
}

// begin puts a batch in line, or tells the asker why not.
func (h *Hub) begin(asker *member, id batchID, begin *wire.Begin) {
	h.mu.Lock()
	defer h.mu.Unlock()
	b, err := h.admit(asker, id, begin)
	if err != nil {
		h.tell(asker, encodeFrame(header{kind: kindFailure, batch: id, from: exchange.Hub}, failureOf(err, exchange.Hub)))
		return
	}
	h.batches[id] = b
	asker.latest = id.number
	asker.asking[slotKind(b.job, b.count)]++
	asker.batches++
	line := &h.lines[b.lane]
	line.waiting = append(line.waiting, b)
	h.startWhatFits()
}

// admit checks a batch. The caller holds h.mu, as for all that follows.
func (h *Hub) admit(asker *member, id batchID, begin *wire.Begin) (*relayed, error) {
	p, err := h.node.planOf(id, begin)
	switch {
	case err != nil:
		return nil, err
	case h.current[asker.party] != asker || h.node.ctx.Err() != nil:
		return nil, exchange.ErrLost
	case id.number <= asker.latest || h.batches[id] != nil:
		return nil, exchange.ErrReplay
	case asker.asking[slotKind(p.job, p.count)] >= MaxInFlight:
		return nil, exchange.ErrBusy
	}
	b := &relayed{plan: p, begin: begin, members: make([]*member, len(h.current))}
	b.members[exchange.Asker] = asker
	b.members[asker.party] = asker
	b.memory = p.job.memory(p.count)
	return b, nil
}

// startWhatFits must follow whatever adds a batch or retires one.
func (h *Hub) startWhatFits() {
	for lane := range lanes {
		line := &h.lines[lane]
		for b := line.next(room[lane]); b != nil; b = line.next(room[lane]) {
			if h.isStale(b) {
				h.fail(b, exchange.Hub, failureOf(exchange.ErrStale, exchange.Hub))
				continue
			}
			line.remove(b)
			line.use(b, 1)
			h.start(b)
		}
	}
}

// isStale reports whether one of a batch's parties has come or gone since its asker chose them.
func (h *Hub) isStale(b *relayed) bool {
	return slices.ContainsFunc(b.nodes(), func(node exchange.Party) bool {
		m := h.current[node]
		return m == nil || m.joined > b.begin.GetVersion() || node == b.id.asker && m != b.members[exchange.Asker]
	})
}

// start calls all who take part, and passes on what the asker has sent so far.
func (h *Hub) start(b *relayed) {
	b.started = true
	b.timer = time.AfterFunc(h.batchTimeout, func() { h.expire(b) })
	if b.class == bulk {
		h.bulkBatches++
	} else if b.class == urgent && b.memory > 0 && h.bulkBatches > 0 {
		b.endLull = h.lull.Request()
	}
	for _, node := range b.nodes() {
		if node != b.id.asker {
			b.members[node] = h.current[node]
			b.members[node].batches++
		}
		if b.takesPart(node) {
			h.tell(b.members[node], encodeFrame(header{kind: kindBegin, batch: b.id}, b.begin))
		}
	}
	if b.lane == largeLane {
		h.tell(b.members[exchange.Asker], newFrame(header{kind: kindStarted, batch: b.id}, 0))
	}
	for f, ok := b.early.pop(); ok; f, ok = b.early.pop() {
		_ = h.pass(b, f) // which fails only on more than b.early could hold
	}
}

// expire takes back the memory of a batch that its asker has neither finished nor failed.
func (h *Hub) expire(b *relayed) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.batches[b.id] == b && h.node.ctx.Err() == nil {
		h.fail(b, exchange.Hub, &wire.Failure{Party: uint32(exchange.Hub), Detail: errTimeout.Error()})
		h.startWhatFits()
	}
}

// retire forgets a batch, and frees its memory. If tellAll, it tells those who have heard of it.
func (h *Hub) retire(b *relayed, tellAll bool) {
	delete(h.batches, b.id)
	b.members[exchange.Asker].asking[slotKind(b.job, b.count)]--
	b.early.free()
	line := &h.lines[b.lane]
	if !b.started {
		line.remove(b)
	} else {
		line.use(b, -1)
		b.timer.Stop()
	}
	if b.started && b.class == bulk {
		h.bulkBatches--
	}
	if b.endLull != nil {
		b.endLull()
	}
	for _, m := range b.members[exchange.Hub:] {
		if m == nil {
			continue
		}
		if m.link != nil {
			m.link.discard(b.id)
		}
		if tellAll {
			h.tell(m, newFrame(header{kind: kindEnd, batch: b.id}, 0))
		}
		m.batches--
		m.closeIfDone()
	}
}
