package sharing

import (
	"crypto/subtle"

	"github.com/hushknn/hushknn/internal/mpc/kernel"
)

// Products of shared words come out as terms: each party has a word, and the three add up to the secret modulo 2^32. Terms
// can be added for nothing. This file gives them bits, so that circuits can compare them, and multiplies them by a bit, so
// that a comparison can choose between them. Both steps follow Mohassel and Rindal's ABY3 (CCS 2018).
//
// In each, one party is the dealer, and receives nothing. The other two are the peers. Call the one after the dealer the
// near peer, and the one before it the far peer, which is sent whatever cannot come from a seed.

// WordBits is the width of a word.
const WordBits = 32

// pieceWords is how many words go in a message. It is a whole number of lines of lanes.
const pieceWords = PieceSize / 4

// A Split is secret words as differences A - B. The peers know A and the dealer knows B, and each alone is uniformly random.
type Split struct {
	// A and B have a wire for each bit, lowest first, and a lane for each word.
	A, B []Wire

	dealer int
	known  []uint32 // A or B
}

// Split takes the party's terms of some words, which it overwrites and keeps. Each party sends a word for each, in one round.
func (p *Party) Split(terms []uint32, dealer int) (*Split, error) {
	if len(terms) > MaxLanes {
		panic("sharing: too many words")
	}
	s := &Split{A: make([]Wire, WordBits), B: make([]Wire, WordBits), dealer: dealer, known: terms}
	stride := rowStride(len(terms))
	first := p.memory.take(WordBits * stride)
	second := p.memory.take(WordBits * stride)

	// A is the component that the peers have in common. B is the XOR of the dealer's two.
	for bit := range WordBits {
		one := first[bit*stride:][:stride]
		other := second[bit*stride:][:stride]
		switch dealer {
		case p.index:
			s.A[bit] = Wire{Own: zeros, Next: zeros}
			s.B[bit] = Wire{Own: one, Next: other}
		case p.prev.index:
			s.A[bit] = Wire{Own: zeros, Next: one}
			s.B[bit] = Wire{Own: other, Next: zeros}
		default:
			s.A[bit] = Wire{Own: one, Next: zeros}
			s.B[bit] = Wire{Own: zeros, Next: other}
		}
	}
	var scratch arena
	defer scratch.release()
	work := splitting{Party: p, terms: terms, first: first, second: second, stride: stride}
	work.random = kernel.Words(scratch.take(4 * min(pieceWords, padded(len(terms)))))
	if dealer == p.index {
		return s, work.asDealer(scratch.take(4 * len(work.random)))
	}
	return s, work.asPeer(dealer == p.prev.index)
}

type splitting struct {
	*Party
	terms         []uint32
	first, second []byte // rows of bits
	stride        int
	random        []uint32
}

// asDealer sets B to the peers' masks less its own terms, and shares B's bits: a random component with the near peer,
// and the rest with the far one.
func (s *splitting) asDealer(tile []byte) error {
	for at := 0; at < len(s.terms); at += pieceWords {
		b := s.terms[at:min(at+pieceWords, len(s.terms))]
		mask := s.random[:len(b)]
		Fill(kernel.Bytes(mask), s.next.masks)
		kernel.Best.Sub(b, mask, b)
		Fill(kernel.Bytes(mask), s.prev.masks)
		kernel.Best.Add(b, b, mask)

		stride := padded(len(b)) / 8
		kernel.Best.Slice(tile, stride, b)
		rest := pack(tile[:WordBits*stride], stride, len(b))
		random := kernel.Bytes(s.random)[:len(rest)]
		Fill(random, s.next.masks)
		subtle.XORBytes(rest, rest, random)
		if err := s.ring.Send(s.prev.index, rest); err != nil {
			return err
		}
		s.unpack(s.first, at, rest)
		s.unpack(s.second, at, random)
	}
	return nil
}

// asPeer masks its terms and trades them with the other peer, and A is the sum.
func (s *splitting) asPeer(near bool) error {
	dealer, peer := s.sides(near)
	for at := 0; at < len(s.terms); at += pieceWords {
		a := s.terms[at:min(at+pieceWords, len(s.terms))]
		mask := s.random[:len(a)]
		Fill(kernel.Bytes(mask), dealer.masks)
		kernel.Best.Add(a, a, mask)
		if err := s.ring.Send(peer.index, kernel.Bytes(a)); err != nil {
			return err
		}
		if near {
			random := kernel.Bytes(s.random)[:WordBits*RowSize(len(a))]
			Fill(random, dealer.masks)
			s.unpack(s.second, at, random)
		}
	}
	for at := 0; at < len(s.terms); at += pieceWords {
		a := s.terms[at:min(at+pieceWords, len(s.terms))]
		theirs, err := s.receive(peer, 4*len(a))
		if err != nil {
			return err
		}
		kernel.Best.Add(a, a, kernel.Words(theirs))
		kernel.Best.Slice(s.first[at/8:], s.stride, a)
		if near {
			continue
		}
		rest, err := s.receive(dealer, WordBits*RowSize(len(a)))
		if err != nil {
			return err
		}
		s.unpack(s.second, at, rest)
	}
	return nil
}

// unpack copies a piece of each row into place, from a lane on.
func (s *splitting) unpack(rows []byte, lane int, pieces []byte) {
	size := len(pieces) / WordBits
	for bit := range WordBits {
		copy(rows[bit*s.stride+lane/8:], pieces[bit*size:][:size])
	}
}

// sides returns a peer's neighbours.
func (p *Party) sides(near bool) (dealer, peer neighbor) {
	if near {
		return p.prev, p.next
	}
	return p.next, p.prev
}

// AddIf adds each word of a split to the same place in other terms, if its lane of a wire is set. The dealer sends two
// words for each.
//
// The bit is m XOR l, where the peers know m and the dealer knows l. So it is both m + (1-2m)l and l + m(1-2l), and
//
//	bit (A - B) = mA + (1-2m)Al - lB - m(1-2l)B.
//
// The dealer keeps lB, and gives the peers terms of l and of t = (1-2l)B. The rest is linear in those.
func (p *Party) AddIf(terms []uint32, s *Split, bit Wire) error {
	const piece = pieceWords / 2
	var scratch arena
	defer scratch.release()
	room := kernel.Words(scratch.take(4 * 4 * min(piece, len(terms))))
	k := kernel.Best

	for at := 0; at < len(terms); at += piece {
		n := min(piece, len(terms)-at)
		sum := terms[at:][:n]
		known := s.known[at:][:n]
		dealt := room[:2*n]
		bits := room[2*n : 3*n]
		product := room[3*n : 4*n]

		if s.dealer == p.index {
			l := kernel.Bytes(product)[:RowSize(n)]
			subtle.XORBytes(l, bit.Own[at/8:][:len(l)], bit.Next[at/8:])
			k.Expand(bits, l)
			k.Mul(product, bits, known)
			k.Sub(sum, sum, product)
			Fill(kernel.Bytes(dealt), p.next.masks)
			k.Sub(dealt[:n], bits, dealt[:n])
			k.Sub(dealt[n:], known, dealt[n:])
			k.Sub(dealt[n:], dealt[n:], product)
			k.Sub(dealt[n:], dealt[n:], product)
			if err := p.ring.Send(p.prev.index, kernel.Bytes(dealt)); err != nil {
				return err
			}
			continue
		}

		if s.dealer == p.prev.index {
			Fill(kernel.Bytes(dealt), p.prev.masks)
			k.Sub(dealt[n:], dealt[n:], known) // which puts mA in this peer's term alone
			k.Expand(bits, bit.Next[at/8:])
		} else {
			message, err := p.receive(p.next, 8*n)
			if err != nil {
				return err
			}
			dealt = kernel.Words(message)
			k.Expand(bits, bit.Own[at/8:])
		}
		l := dealt[:n]
		t := dealt[n:]
		k.Mul(product, known, l)
		k.Add(sum, sum, product)
		k.Add(product, product, product)
		k.Add(product, product, t)
		k.Mul(product, product, bits)
		k.Sub(sum, sum, product)
	}
	return nil
}

// AppendFrom appends wires without their first lanes, which must be a multiple of eight.
func AppendFrom(dst, wires []Wire, lane int) []Wire {
	for _, w := range wires {
		dst = append(dst, Wire{Own: w.Own[lane/8:], Next: w.Next[lane/8:]})
	}
	return dst
}
