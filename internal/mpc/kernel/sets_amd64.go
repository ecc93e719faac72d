//go:build !purego

package kernel

import (
	"crypto/cipher"
	"crypto/subtle"

	"golang.org/x/sys/cpu"
)

func vectorSets() (sets []*Set) {
	x := &cpu.X86
	if x.HasAVX2 {
		s := assembly{
			add: addAVX2, sub: subAVX2, mul: mulAVX2, expand: expandAVX2, slice: sliceAVX2,
			dots: dotsAVX2, gates: gatesAVX2, fold: foldAVX2,
		}.set("AVX2")
		sets = append(sets, withVAES(s, counterModeAVX2))
	}
	if x.HasAVX2 && x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ {
		s := assembly{
			add: addAVX512, sub: subAVX512, mul: mulAVX512, expand: expandAVX512, slice: sliceAVX512,
			dots: dotsAVX512, gates: gatesAVX512, fold: foldAVX512,
		}.set("AVX512")
		sets = append(sets, withVAES(s, counterModeAVX512))
	}
	return sets
}

type counterFunc func(roundKeys *[15][16]byte, counter uint64, dst, src *byte, size int)

// withVAES gives s a stream of its own, if the processor can run it.
func withVAES(s *Set, encrypt counterFunc) *Set {
	if cpu.X86.HasAES && hasVAES() {
		s.Stream = func(key *[32]byte) cipher.Stream {
			c := &counterStream{encrypt: encrypt}
			expandKey(&c.roundKeys, key)
			return c
		}
	}
	return s
}

// strideBytes is what the assembly encrypts in one pass.
const strideBytes = 512

// A counterStream is the standard library's counter mode on VAES, which encrypts several blocks with one instruction.
type counterStream struct {
	encrypt   counterFunc
	roundKeys [15][16]byte
	counter   uint64
	buffer    [strideBytes]byte
	unused    []byte // of the buffer
}

func (c *counterStream) XORKeyStream(dst, src []byte) {
	for len(src) > 0 {
		var n int
		switch {
		case len(c.unused) > 0:
			n = subtle.XORBytes(dst, src, c.unused)
			c.unused = c.unused[n:]
		case len(src) >= strideBytes:
			n = min(len(src), 1<<20) &^ (strideBytes - 1)
			c.advance(dst[:n], src)
		default:
			c.unused = c.buffer[:]
			clear(c.unused)
			c.advance(c.unused, c.unused)
		}
		dst = dst[n:]
		src = src[n:]
	}
}

func (c *counterStream) advance(dst, src []byte) {
	c.encrypt(&c.roundKeys, c.counter, &dst[0], &src[0], len(dst))
	c.counter += uint64(len(dst) / 16)
}
