package circuit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// compileFunc turns a circuit on some numbers of one width into a function.
func compileFunc(goal Goal, count, width int, build func(*Builder, []Number) Number) (f func(...uint64) uint64, p *Program) {
	b, inputs := New(goal, count*width)
	var outputs []Sum
	for _, wire := range build(b, slices.Collect(slices.Chunk(Number(inputs), width))) {
		outputs = append(outputs, Sum{{wire, One}})
	}
	p = b.Compile(outputs)
	return func(numbers ...uint64) (result uint64) {
		var bits []uint64
		for _, n := range numbers {
			for i := range width {
				bits = append(bits, n>>i&1)
			}
		}
		for i, bit := range p.Evaluate(bits) {
			result |= bit & 1 << i
		}
		return result
	}, p
}

func underEachGoal(t *testing.T, test func(*testing.T, Goal)) {
	for _, goal := range []Goal{FewGates, FewRounds, FewProducts} {
		t.Run(fmt.Sprint(goal), func(t *testing.T) { test(t, goal) })
	}
}

func TestCompare(t *testing.T) { underEachGoal(t, testCompare) }

func testCompare(t *testing.T, goal Goal) {
	const greater, equal = 1, 2
	r := rand.New(rand.NewPCG(1, 0))
	for width := 1; width <= 64; width++ {
		compare, _ := compileFunc(goal, 2, width, func(b *Builder, n []Number) Number {
			sum, same := b.Compare(n[0], n[1])
			return Number{b.Wire(sum), same}
		})
		for place := range width {
			// The two agree above the place, differ there, and are random below.
			x := r.Uint64() | 1<<place
			y := x ^ 1<<place ^ r.Uint64N(1<<place)
			if got := [3]uint64{compare(x, y), compare(y, x), compare(x, x)}; got != [3]uint64{greater, 0, equal} {
				t.Fatalf("%d bits of %x and %x: got %v", width, x, y, got)
			}
		}
	}
}

func TestComparisonCost(t *testing.T) {
	for goal, want := range map[Goal]string{
		FewRounds:   "74 gates in 7 rounds",
		FewGates:    "67 gates in 10 rounds",
		FewProducts: "63 gates in 63 rounds",
	} {
		_, p := compileFunc(goal, 2, 63, func(b *Builder, n []Number) Number { return Number{b.Greater(n[0], n[1])} })
		got := fmt.Sprintf("%d gates in %d rounds", p.Gates-1, len(p.Rounds)-1) // less the output's
		if got != want || goal == FewProducts && p.Products != 63 {
			t.Errorf("goal %d: got %s, with %d products; want %s", goal, got, p.Products, want)
		}
	}
}

func TestAdd(t *testing.T) { underEachGoal(t, testAdd) }

func testAdd(t *testing.T, goal Goal) {
	r := rand.New(rand.NewPCG(2, 0))
	for count := 1; count <= 50; count++ {
		add, _ := compileFunc(goal, count, 64, func(b *Builder, n []Number) Number { return b.Add(64, n) })
		for range 20 {
			terms := make([]uint64, count)
			var want uint64
			for i := range terms {
				terms[i] = []uint64{r.Uint64(), 1, ^uint64(0)}[r.IntN(3)] // long carries are likely
				want += terms[i]
			}
			if got := add(terms...); got != want {
				t.Fatalf("%x add up to %x, want %x", terms, got, want)
			}
		}
	}
}

func TestCount(t *testing.T) { underEachGoal(t, testCount) }

func testCount(t *testing.T, goal Goal) {
	r := rand.New(rand.NewPCG(3, 0))
	for wires := 1; wires <= 50; wires++ {
		count, _ := compileFunc(goal, 1, wires, func(b *Builder, n []Number) Number { return b.Count(6, n[0]) })
		var x uint64
		for i, place := range r.Perm(wires) {
			x |= 1 << place
			if got := count(x); got != uint64(i+1) {
				t.Fatalf("%b has %d ones, want %d", x, got, i+1)
			}
		}
	}
}

func TestOneHot(t *testing.T) {
	for width := 1; width <= 6; width++ {
		oneHot, _ := compileFunc(FewGates, 1, width, func(b *Builder, n []Number) Number { return b.OneHot(n[0]) })
		for x := range uint64(1) << width {
			if got := oneHot(x); got != 1<<x {
				t.Fatalf("%d in %d bits gives %b", x, width, got)
			}
		}
	}
}
