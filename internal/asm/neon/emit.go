package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"math/bits"
	"strings"
)

// The two files, so far.
var assembly, declarations strings.Builder

// current is the function that is being emitted.
var current struct {
	body   strings.Builder
	slots  map[string]slot // the arguments by name, and the result as ret
	frame  int             // bytes of local memory
	labels int
	used   struct{ registers, vectors int }
}

// A slot is where an argument or a result lies, and the instruction that moves it.
type slot struct{ address, move string }

// function emits a function and its declaration. Its arguments and its result must be int32 or eight bytes long.
func function(name, signature string, body func()) {
	size := layOut(signature)
	current.body.Reset()
	current.frame = 0
	current.labels = 0
	scope(body)
	emit("RET")

	declaration := "func " + name + strings.TrimPrefix(signature, "func")
	fmt.Fprintf(&declarations, "\n//go:noescape\n%s\n", declaration)
	fmt.Fprintf(&assembly, "\n// %s\nTEXT ·%s(SB), NOSPLIT, $%d-%d\n%s", declaration, name, current.frame, size, &current.body)
}

// layOut fills current.slots, and returns the size of them all.
func layOut(signature string) (size int) {
	parsed, err := parser.ParseExpr(signature)
	if err != nil {
		panic(err)
	}
	current.slots = map[string]slot{}
	place := func(name string, kind ast.Expr, alignment int) {
		move := "MOVD"
		bytes := 8
		if types.ExprString(kind) == "int32" {
			move = "MOVW"
			bytes = 4
		}
		size += -size & (max(bytes, alignment) - 1)
		current.slots[name] = slot{address: fmt.Sprintf("%s+%d(FP)", name, size), move: move}
		size += bytes
	}
	f := parsed.(*ast.FuncType)
	for _, field := range f.Params.List {
		for _, name := range field.Names {
			place(name.Name, field.Type, 1)
		}
	}
	if f.Results != nil {
		place("ret", f.Results.List[0].Type, 8)
	}
	return size
}

func emit(format string, operands ...any) { fmt.Fprintf(&current.body, "\t"+format+"\n", operands...) }

func comment(text string) { emit("// %s", text) }

// A register is one of the general registers, and a vector one of the 32 that hold 16 bytes.
type (
	register int
	vector   int
)

const vectorBytes = 16

func (r register) String() string { return fmt.Sprintf("R%d", int(r)) }

// times is r as an operand that is multiplied by a power of two.
func (r register) times(n int) string { return fmt.Sprintf("%v<<%d", r, log2(n)) }

func log2(n int) int { return bits.TrailingZeros(uint(n)) }

// memory is what lies at an offset from a register.
type memory struct {
	base   register
	offset int
}

func (r register) at(offset int) memory { return memory{base: r, offset: offset} }

func (m memory) String() string { return fmt.Sprintf("%d(%v)", m.offset, m.base) }

// scope frees the registers that body takes. So do the loops and conditions below.
func scope(body func()) {
	used := current.used
	body()
	current.used = used
}

// newRegister takes a free register. R18 is the platform's, and those above R26 are Go's.
func newRegister() register {
	r := register(current.used.registers)
	current.used.registers++
	if r >= 18 {
		r++
	}
	if r > 26 {
		panic("out of registers")
	}
	return r
}

// newVectors takes free vectors, whose numbers follow one another.
func newVectors(n int) []vector {
	vectors := make([]vector, n)
	for i := range vectors {
		vectors[i] = vector(current.used.vectors + i)
	}
	current.used.vectors += n
	if current.used.vectors > 32 {
		panic("out of vectors")
	}
	return vectors
}

func newVector() vector { return newVectors(1)[0] }

// holding returns a new register that holds a number, or a copy of another register.
func holding(value any) register {
	r := newRegister()
	MOVD(r, value)
	return r
}

func argument(name string) register {
	r := newRegister()
	s := current.slots[name]
	emit("%s %s, %v", s.move, s.address, r)
	return r
}

func setResult(r register) {
	s := current.slots["ret"]
	emit("%s %v, %s", s.move, r, s.address)
}

// local returns the address of that many bytes on the stack.
func local(bytes int) register {
	current.frame += bytes
	return holding(fmt.Sprintf("$local-%d(SP)", current.frame))
}

// constant returns a new vector that holds two 64-bit halves.
func constant(low, high uint64) vector {
	v := newVector()
	emit("VMOVQ $%#x, $%#x, V%d", low, high, v)
	return v
}

// everyByte returns a new vector with that value in each byte.
func everyByte(value int) vector {
	v := newVector()
	VMOVI(v, value)
	return v
}

// everyWord returns a new vector with the low half of r in each 32-bit lane.
func everyWord(r register) vector {
	v := newVector()
	VDUPS(v, r)
	return v
}

func zero(vectors ...vector) {
	for _, v := range vectors {
		VMOVI(v, 0)
	}
}

func newLabel(name string) string {
	current.labels++
	return fmt.Sprint(name, current.labels)
}

func mark(label string) { fmt.Fprintf(&current.body, "%s:\n", label) }

// while emits a loop that runs body as long as a < b, where b is a register or a number.
func while(a register, b any, body func()) {
	ifBelow(a, b, func() {
		loop := newLabel("loop")
		mark(loop)
		body()
		CMP(a, b)
		emit("BLT %s", loop)
	})
}

// repeat emits a loop that runs body count times, and uses count up.
func repeat(count register, body func()) {
	ifAbove(count, 0, func() {
		loop := newLabel("loop")
		mark(loop)
		body()
		SUBS(count, count, 1)
		emit("BNE %s", loop)
	})
}

// eachPart emits a loop that runs body once for each so many of a length, which it leaves alone.
func eachPart(length register, part int, body func()) {
	parts := newRegister()
	LSR(parts, length, log2(part))
	repeat(parts, body)
}

func ifAbove(a register, b any, body func()) { unless("BLE", a, b, body) }
func ifBelow(a register, b any, body func()) { unless("BGE", a, b, body) }

func unless(branch string, a register, b any, body func()) {
	skip := newLabel("skip")
	CMP(a, b)
	emit("%s %s", branch, skip)
	scope(body)
	mark(skip)
}

// ifAboveElse emits the first body, to run if a > b, and the second, to run if not.
func ifAboveElse(a register, b any, above, otherwise func()) {
	done := newLabel("done")
	ifAbove(a, b, func() {
		above()
		emit("B %s", done)
	})
	scope(otherwise)
	mark(done)
}
