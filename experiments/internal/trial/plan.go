// Package trial times whole runs of the federation paper's experiment. A
// conductor plays the master and tells the sites, which may be in its process
// or across a network, when to join and when to leave.
package trial

import (
	"math/rand/v2"

	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/protocol/paper"
)

// A Way is one way of answering the queries.
type Way string

// The ways. The first five are the paper's protocol under each cipher.
const (
	NoCipher    = Way(protocol.NoCipher)
	ECDH        = Way(protocol.ECDH)
	RSA         = Way(protocol.RSA)
	RSA1024     = Way(protocol.RSA1024)
	RSAWrap     = Way(protocol.RSAWrap)
	Blind       = Way(protocol.Blind)
	Centralized = Way("centralized") // every row is sealed, sent to the master and searched there
)

// Pools reports whether the way gives the answers of kNN on all the rows
// together. The others give those of the paper's protocol.
func (w Way) Pools() bool { return w == Blind || w == Centralized }

func (w Way) settings() protocol.Settings {
	s := paper.Settings(protocol.Blind)
	if !w.Pools() {
		s.Protocol = protocol.DMin
		s.Cipher = protocol.Cipher(w)
	}
	s.Budget = protocol.Unlimited
	return s
}

// An Entry asks for repeated runs of one way.
type Entry struct {
	Way    Way
	Runs   int
	Sample int // if positive, the runs put only so many of the queries
}

// A Plan lists what to time for one data set and number of sites.
type Plan []Entry

// quickSample keeps a quick run well inside a minute, at two milliseconds for each RSA decryption.
const quickSample = 50

// A run without RSA lasts milliseconds and needs many repeats; one with RSA lasts up to seconds.
var (
	Full = Plan{
		{Way: NoCipher, Runs: 301},
		{Way: ECDH, Runs: 301},
		{Way: Blind, Runs: 31},
		{Way: Centralized, Runs: 31},
		{Way: RSA, Runs: 3},
		{Way: RSA1024, Runs: 3},
		{Way: RSAWrap, Runs: 3},
	}
	Quick = Plan{
		{Way: NoCipher, Runs: 61},
		{Way: ECDH, Runs: 61},
		{Way: Blind, Runs: 5},
		{Way: Centralized, Runs: 5},
		{Way: ECDH, Runs: 5, Sample: quickSample},
		{Way: RSA, Runs: 1, Sample: quickSample},
		{Way: RSA1024, Runs: 1, Sample: quickSample},
		{Way: RSAWrap, Runs: 1, Sample: quickSample},
	}
)

// Runs returns how many runs the plan has in all.
func (p Plan) Runs() int {
	var runs int
	for _, entry := range p {
		runs += entry.Runs
	}
	return runs
}

// order returns the entry of each run. Every entry's runs are spread evenly
// over shuffled rounds, so that a drift in the machine's speed touches all the
// ways alike, and none always follows the same other.
func (p Plan) order() []int {
	var rounds int
	for _, entry := range p {
		rounds = max(rounds, entry.Runs)
	}
	var order []int
	for round := range rounds {
		for _, i := range rand.Perm(len(p)) {
			if runs := p[i].Runs; (round+1)*runs/rounds > round*runs/rounds {
				order = append(order, i)
			}
		}
	}
	return order
}
