package schemereport

import (
	"time"

	"github.com/hushknn/hushknn/experiments/internal/remote"
)

// onNetwork runs work on a network of its own.
func onNetwork[T any](work func(*remote.Network) (T, error)) (result T, err error) {
	network, err := remote.Start()
	if err != nil {
		return result, err
	}
	defer network.Close()
	return work(network)
}

// quickest measures work that can be repeated. Short work is run up to five times, and its quickest run counts.
func quickest[T any](network *remote.Network, work func() (T, error)) (result T, best remote.Cost, err error) {
	const runs, enough = 5, 100 * time.Millisecond
	for run, start := 0, time.Now(); run < runs && time.Since(start) < enough && err == nil; run++ {
		var cost remote.Cost
		result, cost, err = remote.Measure(network, work)
		if run == 0 || cost.Total() < best.Total() {
			best = cost
		}
	}
	return result, best, err
}
