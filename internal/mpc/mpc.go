// Package mpc says what it takes to run a circuit on secrets. Package circuit describes circuits, package sharing runs
// them on shares, and the packages beside those are computations built from both.
package mpc

import "github.com/hushknn/hushknn/internal/mpc/circuit"

// An Evaluator is one party's way to run circuits, on wires whose values it holds in some form W. Every wire has the same
// number of lanes, which are independent runs. All the parties must make the same calls in the same order.
type Evaluator[W any] interface {
	// Input turns the party's message from whoever dealt some wires into those wires.
	Input(message []byte, wires int) (W, error)
	// Ones returns wires that are all set, as everyone knows.
	Ones(wires int) W
	// Run evaluates a program once for each instance, all at once. An instance's wires, in order, are the inputs.
	Run(program *circuit.Program, instances [][]W) ([]W, error)
	// Open evaluates a program, and returns the party's message to whoever is to learn the outputs.
	Open(program *circuit.Program, inputs []W) ([]byte, error)
}
