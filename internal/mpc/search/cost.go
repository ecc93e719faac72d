package search

import (
	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// Cost counts what a search of so many rows takes. Its parts run side by side, as far as there are workers.
func (s *Shape) Cost(rows, queries int) (cost mpc.Cost) {
	rounds := make([]int, s.workers())
	counted := make(map[int]mpc.Cost)
	for i, part := range s.parts(rows, queries) {
		if _, known := counted[part.lanes]; !known {
			counted[part.lanes] = s.partCost(rows, part.lanes)
		}
		cost.Bytes += counted[part.lanes].Bytes
		rounds[i%len(rounds)] += counted[part.lanes].Rounds
		cost.Rounds = max(cost.Rounds, rounds[i%len(rounds)])
	}
	return cost
}

// A counter follows a search's steps. Those that are circuits are the search's own code, and cannot fail here.
type counter struct {
	*Shape
	mpc.Counter
}

func nothing(wires int) []mpc.Nothing { return make([]mpc.Nothing, wires) }

func (s *Shape) partCost(rows, lanes int) mpc.Cost {
	p := s.passOver(rows, lanes)
	passes := max(1, ceilDiv(rows, p.rows()))

	each := counter{Shape: s, Counter: mpc.Counter{Garbled: s.isGarbled()}}
	once := each
	between := each
	each.pass(p)
	list := nothing(s.Answer.K * (keyBits + s.Answer.LabelBits()))
	_, _ = mergePasses(&between.Counter, s.Answer, list, list, lanes)
	once.split(2*len(s.Bounds)*lanes, sharing.WordBits)
	_, _ = anyNegative(&once.Counter, s.Answer, nil, 2*len(s.Bounds), lanes)
	_, _ = once.Open(answerProgram(s.Answer), nil, lanes)
	return mpc.Cost{
		Rounds: once.Rounds + passes*each.Rounds + (passes-1)*between.Rounds,
		Bytes:  once.Bytes + passes*each.Bytes + (passes-1)*between.Bytes,
	}
}

// split counts the turning of so many words into so many bits of A and B.
func (c *counter) split(words, bits int) {
	c.Rounds++
	c.Reshare(sharing.WordBits, words)
	_, _ = c.Input(nil, bits, words)
}

func (c *counter) pass(p pass) {
	c.Rounds++ // for the turn
	size := p.heats * p.lanes
	lanes := c.Answer.K * p.lanes
	record := (p.heat - 1) * matchBits
	if c.isGarbled() {
		record = p.heat * 2 * keyBits
		c.garbledHeats(p)
	} else {
		c.tournament(p)
	}
	_, _ = c.Run(minusProgram(c.Answer.Goal), nil, size)
	_, _ = bestHeats(&c.Counter, c.Answer, p, nothing(keyBits))
	_, _ = c.Run(oneHotProgram(p.heats), nil, lanes)

	fetched := record + p.heat*c.Answer.LabelBits()
	c.Rounds += 2
	c.Reshare(fetched, lanes)
	_, _ = c.Input(nil, keyBits+p.numberBits()+fetched, lanes)
	if c.isGarbled() {
		_, _ = c.Run(minusProgram(c.Answer.Goal), nil, p.heat*lanes)
	} else {
		_, _ = c.Run(replayProgram(p.heat), nil, lanes)
	}
	_, _ = finish(&c.Counter, c.Answer, p, nothing(p.numberBits()), nothing(p.heat*keyBits), nothing(p.heat*c.Answer.LabelBits()))
}

func (c *counter) tournament(p pass) {
	size := p.heats * p.lanes
	for _, players := range stages(p.heat) {
		matches := players / 2 * size
		c.split(matches, 0)
		_, _ = c.Run(signProgram(c.Answer.Goal), nil, matches)
		c.Rounds++
		c.Bytes += 8 * matches
	}
	c.split(size, 0)
}

func (c *counter) garbledHeats(p pass) {
	c.split(p.rows()*p.lanes, keyBits)
	_, _ = lesser(&c.Counter, nothing(keyBits), nil, (p.heat-1)*p.heats*p.lanes)
	c.Rounds += 2 // for the labels, and for the selectors' way back to shares
	c.Reshare(keyBits+p.numberBits()+p.heats, c.Answer.K*p.lanes)
}
