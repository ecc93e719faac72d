package mpc

import "github.com/hushknn/hushknn/internal/mpc/circuit"

// A Cost is what a computation takes of the network.
type Cost struct {
	// Rounds counts the times that a party waits for a message from another, one after the other.
	Rounds int
	// Bytes counts what all three send.
	Bytes int
}

// What garbling sends.
const (
	// LabelSize is the bytes for one lane of an input.
	LabelSize = 16
	// productSize is the bytes for one lane of a product.
	productSize = 2 * LabelSize
)

// Nothing is a wire of a [Counter].
type Nothing struct{}

// A Counter is an [Evaluator] that computes nothing, and adds up what another would take. It never fails.
type Counter struct {
	Cost
	// Garbled says which evaluator is counted.
	Garbled bool
}

var _ Evaluator[Nothing] = (*Counter)(nil)

// Input implements [Evaluator]. It does not count the dealer's message.
func (c *Counter) Input(_ []byte, wires, lanes int) ([]Nothing, error) {
	if c.Garbled {
		c.Bytes += wires * lanes * LabelSize
	}
	return make([]Nothing, wires), nil
}

// Constant implements [Evaluator].
func (*Counter) Constant(bool) Nothing { return Nothing{} }

// Gather implements [Evaluator].
func (*Counter) Gather(blocks []Block[Nothing], _ int) []Nothing { return blocks[0].Wires }

// Run implements [Evaluator].
func (c *Counter) Run(program *circuit.Program, _ []Nothing, lanes int) ([]Nothing, error) {
	if c.Garbled {
		c.Bytes += program.Products * lanes * productSize
	} else {
		c.Rounds += len(program.Rounds) - 1
		c.Reshare(program.Gates, lanes)
	}
	return make([]Nothing, len(program.Outputs)), nil
}

// Open implements [Evaluator].
func (c *Counter) Open(program *circuit.Program, inputs []Nothing, lanes int) ([]byte, error) {
	if c.Garbled {
		c.Rounds++
	}
	_, err := c.Run(program, inputs, lanes)
	return nil, err
}

// Reshare counts the bytes of so many gates on shares.
func (c *Counter) Reshare(gates, lanes int) { c.Bytes += 3 * gates * ((lanes + 7) / 8) }
