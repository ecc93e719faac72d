package main

import (
	"fmt"
	"slices"
	"strings"
)

// Instructions that Go's assembler knows. A name that ends in B, H or S works on lanes of 8, 16 or 32 bits, where the
// kernels need more than one of these.
var (
	ADD   = known("ADD", "")
	AND   = known("AND", "")
	ASR   = known("ASR", "")
	CLZ   = known("CLZ", "")
	CMP   = known("CMP", "")
	LSL   = known("LSL", "")
	LSR   = known("LSR", "")
	MOVBU = known("MOVBU", "")
	MOVD  = known("MOVD", "")
	MOVW  = known("MOVW", "") // extends the sign
	MUL   = known("MUL", "")
	RBIT  = known("RBIT", "")
	SUB   = known("SUB", "")
	SUBS  = known("SUBS", "")

	VADD   = known("VADD", "S4")
	VADDP  = known("VADDP", "S4")
	VAND   = known("VAND", "B16")
	VBIF   = known("VBIF", "B16")
	VBIT   = known("VBIT", "B16")
	VCMTST = known("VCMTST", "S4")
	VDUPB  = known("VDUP", "B16")
	VDUPS  = known("VDUP", "S4")
	VEOR   = known("VEOR", "B16")
	VFMLA  = known("VFMLA", "D2")
	VMOV   = known("VMOV", "B16")
	VMOVI  = known("VMOVI", "B16")
	VSHL   = known("VSHL", "B16")
	VSUB   = known("VSUB", "S4")
	VUMIN  = known("VUMIN", "B16")
	VUSHRB = known("VUSHR", "B16")
	VUSHRS = known("VUSHR", "S4")
	VUZP1B = known("VUZP1", "B16")
	VUZP1H = known("VUZP1", "H8")
	VUZP1S = known("VUZP1", "S4")
	VUZP2B = known("VUZP2", "B16")
	VUZP2S = known("VUZP2", "S4")
)

// Instructions that it lacks, or spells in its own way. Each has its encoding with every register zero, and
// its text as GNU objdump prints it.
var (
	ADDV   = encoded(0x4eb1b800, "addv s%d, v%d.4s")
	CMGT   = encoded(0x4ea03400, "cmgt v%d.4s, v%d.4s, v%d.4s")
	CMHI   = encoded(0x6e203400, "cmhi v%d.16b, v%d.16b, v%d.16b")
	FABS   = encoded(0x4ee0f800, "fabs v%d.2d, v%d.2d")
	FADD   = encoded(0x4e60d400, "fadd v%d.2d, v%d.2d, v%d.2d")
	FADDP  = encoded(0x6e60d400, "faddp v%d.2d, v%d.2d, v%d.2d")
	FCVTL  = encoded(0x0e617800, "fcvtl v%d.2d, v%d.2s")
	FCVTNS = encoded(0x4e61a800, "fcvtns v%d.2d, v%d.2d")
	FMAX   = encoded(0x4e60f400, "fmax v%d.2d, v%d.2d, v%d.2d")
	FMIN   = encoded(0x4ee0f400, "fmin v%d.2d, v%d.2d, v%d.2d")
	FMUL   = encoded(0x6e60dc00, "fmul v%d.2d, v%d.2d, v%d.2d")
	FRINTN = encoded(0x4e618800, "frintn v%d.2d, v%d.2d")
	FSUB   = encoded(0x4ee0d400, "fsub v%d.2d, v%d.2d, v%d.2d")
	MLA    = encoded(0x4ea09400, "mla v%d.4s, v%d.4s, v%d.4s")
	NEG    = encoded(0x6ea0b800, "neg v%d.4s, v%d.4s")
	SHRN4  = encoded(0x0f0c8400, "shrn v%d.8b, v%d.8h, #4")
	SMAX   = encoded(0x4ea06400, "smax v%d.4s, v%d.4s, v%d.4s")
	SMAXV  = encoded(0x4eb0a800, "smaxv s%d, v%d.4s")
	SMIN   = encoded(0x4ea06c00, "smin v%d.4s, v%d.4s, v%d.4s")
	SMINV  = encoded(0x4eb1a800, "sminv s%d, v%d.4s")
	TBL    = encoded(0x4e000000, "tbl v%d.16b, {v%d.16b}, v%d.16b")
	UABD   = encoded(0x6e207400, "uabd v%d.16b, v%d.16b, v%d.16b")
	UADALP = encoded(0x6e606800, "uadalp v%d.4s, v%d.8h")
	UADDLP = encoded(0x6e202800, "uaddlp v%d.8h, v%d.16b")
	UCVTF  = encoded(0x6e61d800, "ucvtf v%d.2d, v%d.2d")
	UMULL  = encoded(0x2e20c000, "umull v%d.8h, v%d.8b, v%d.8b")
	UMULL2 = encoded(0x6e20c000, "umull2 v%d.8h, v%d.16b, v%d.16b")
	UXTLB  = encoded(0x2f08a400, "uxtl v%d.8h, v%d.8b")
	UXTLS  = encoded(0x2f20a400, "uxtl v%d.2d, v%d.2s")
	UXTL2S = encoded(0x6f20a400, "uxtl2 v%d.2d, v%d.4s")
	VMUL   = encoded(0x4ea09c00, "mul v%d.4s, v%d.4s, v%d.4s")

	// These multiply by one lane of their last vector, which for lanes of 16 bits must be among the first 16.
	MLALane    = byLane(0x6f800000, "mla v%d.4s, v%d.4s, v%d.s[%d]", 21, 11)
	SMLALLane  = byLane(0x0f402000, "smlal v%d.4s, v%d.4h, v%d.h[%d]", 20, 21, 11)
	SMLAL2Lane = byLane(0x4f402000, "smlal2 v%d.4s, v%d.8h, v%d.h[%d]", 20, 21, 11)

	// These need the dot-product extension.
	SDOTLane = byLane(0x4f80e000, "sdot v%d.4s, v%d.16b, v%d.4b[%d]", 21, 11)
	UDOT     = encoded(0x6e809400, "udot v%d.4s, v%d.16b, v%d.16b")
)

// known returns an instruction whose operands are registers, vectors with those lanes, numbers, or text.
func known(name, lanes string) func(operands ...any) {
	return func(operands ...any) {
		var texts []string
		for _, operand := range slices.Backward(operands) { // Go puts the destination last
			switch operand := operand.(type) {
			case vector:
				texts = append(texts, fmt.Sprintf("V%d.%s", operand, lanes))
			case int:
				texts = append(texts, fmt.Sprintf("$%d", operand))
			default:
				texts = append(texts, fmt.Sprint(operand))
			}
		}
		emit("%s %s", name, strings.Join(texts, ", "))
	}
}

func encoded(word uint32, text string) func(operands ...vector) {
	return func(operands ...vector) { emitWord(word, text, operands) }
}

// byLane is encoded for an instruction that holds a lane's number in those bits, lowest first.
func byLane(word uint32, text string, places ...int) func(sum, a, b vector, lane int) {
	return func(sum, a, b vector, lane int) {
		word := word
		for i, place := range places {
			word |= uint32(lane>>i&1) << place
		}
		emitWord(word, text, []vector{sum, a, b}, lane)
	}
}

func emitWord(word uint32, text string, operands []vector, more ...any) {
	var shown []any
	for i, v := range operands {
		word |= uint32(v) << [...]int{0, 5, 16}[i]
		shown = append(shown, v)
	}
	emit("WORD $0x%08x // %s", word, fmt.Sprintf(text, append(shown, more...)...))
}

// moves has the instruction that loads or stores so many bytes of a vector.
var moves = map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}

// load reads a power of two of bytes, and clears the rest of v. Go's assembler has no such load of under four.
func load(v vector, from memory, bytes int) {
	if bytes >= 4 {
		emit("%s %v, F%d", moves[bytes], from, v)
		return
	}
	address := fmt.Sprintf("x%d", from.base)
	if from.offset > 0 {
		address += fmt.Sprintf(", #%d", from.offset)
	}
	word := 0x3d400000 | log2(bytes)<<30 | from.offset/bytes<<10 | int(from.base)<<5
	emitWord(uint32(word), map[int]string{1: "ldr b%d, [%s]", 2: "ldr h%d, [%s]"}[bytes], []vector{v}, address)
}

func store(to memory, v vector, bytes int) { emit("%s F%d, %v", moves[bytes], v, to) }

// loadNext is load from an address that then moves on.
func loadNext(v vector, from register, bytes int) {
	emit("%s.P %s, F%d", moves[bytes], from.at(bytes), v)
}

// loadRepeated fills v with the next value of 2, 4 or 8 bytes.
func loadRepeated(v vector, from register, bytes int) {
	emit("VLD1R.P %s, [V%d.%s]", from.at(bytes), v, map[int]string{2: "H8", 4: "S4", 8: "D2"}[bytes])
}

// loadAll loads whole vectors from an offset, two at a time.
func loadAll(vectors []vector, from register, offset int) {
	for i := 0; i+1 < len(vectors); i += 2 {
		emit("FLDPQ %s, (F%d, F%d)", from.at(offset+i*vectorBytes), vectors[i], vectors[i+1])
	}
	if last := len(vectors) - 1; last%2 == 0 {
		load(vectors[last], from.at(offset+last*vectorBytes), vectorBytes)
	}
}

// storeAll is the reverse of loadAll.
func storeAll(to register, vectors []vector) {
	for i := 0; i+1 < len(vectors); i += 2 {
		emit("FSTPQ (F%d, F%d), %s", vectors[i], vectors[i+1], to.at(i*vectorBytes))
	}
	if last := len(vectors) - 1; last%2 == 0 {
		store(to.at(last*vectorBytes), vectors[last], vectorBytes)
	}
}

// loadAllNext and storeAllNext move up to four whole vectors, at an address that then moves on.
func loadAllNext(vectors []vector, from register) {
	emit("VLD1.P %s, %s", from.at(len(vectors)*vectorBytes), list(vectors, "B16"))
}

func storeAllNext(to register, vectors []vector) {
	emit("VST1.P %s, %s", list(vectors, "B16"), to.at(len(vectors)*vectorBytes))
}

// dealBytes deals the next 32 bytes in turn to four vectors, and dealWords the next 16 words.
func dealBytes(vectors []vector, from register) {
	emit("VLD4.P %s, %s", from.at(32), list(vectors, "B8"))
}
func dealWords(vectors []vector, from register) {
	emit("VLD4.P %s, %s", from.at(64), list(vectors, "S4"))
}

func list(vectors []vector, lanes string) string {
	var texts []string
	for _, v := range vectors {
		texts = append(texts, fmt.Sprintf("V%d.%s", v, lanes))
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// firstWord returns a new register with the first 32 bits of v, and their sign.
func firstWord(v vector) register {
	r := newRegister()
	emit("VMOV V%d.S[0], %v", v, r)
	MOVW(r, r)
	return r
}

// firstHalf returns a new register with the first 64 bits of v.
func firstHalf(v vector) register {
	r := newRegister()
	emit("VMOV V%d.D[0], %v", v, r)
	return r
}
