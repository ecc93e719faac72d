// Package mpc says what it takes to run a circuit on secrets. Package circuit describes circuits. Package sharing runs
// them on shares, with little traffic, and package garbling runs them in few rounds. Packages ranking and search are
// computations built from those.
package mpc

import "github.com/hushknn/hushknn/internal/mpc/circuit"

// An Evaluator is one party's way to run circuits, on wires whose values it holds in some form W. A wire has a bit for
// each of its lanes, which are independent runs. All the parties must make the same calls in the same order.
type Evaluator[W any] interface {
	// Input turns the party's message from whoever dealt some wires into those wires.
	Input(message []byte, wires, lanes int) ([]W, error)
	// Constant returns a wire that everyone knows, and that has any number of lanes.
	Constant(set bool) W
	// Gather lays blocks of so many lanes side by side. All must have equally many wires.
	Gather(blocks []Block[W], lanes int) []W
	// Run evaluates a program from [circuit.Builder.CompileWires], and returns its outputs.
	Run(program *circuit.Program, inputs []W, lanes int) ([]W, error)
	// Open evaluates a program from [circuit.Builder.Compile], and returns the party's message to whoever is to learn
	// the outputs. That tells nothing of any further lanes that the inputs have.
	Open(program *circuit.Program, inputs []W, lanes int) ([]byte, error)
}

// A Block is a run of lanes of some wires: the Index'th of equally long runs.
type Block[W any] struct {
	Wires []W
	Index int
}

// Blocks returns the first so many blocks of some wires.
func Blocks[W any](wires []W, count int) []Block[W] {
	blocks := make([]Block[W], count)
	for i := range blocks {
		blocks[i] = Block[W]{Wires: wires, Index: i}
	}
	return blocks
}
