package protocol

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/exchange/memory"
)

func FuzzFederationFile(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/v1/federation.toml")))
	f.Fuzz(func(t *testing.T, text []byte) {
		parsed, err := ParseFederation(bytes.NewReader(text))
		if err != nil {
			return
		}
		again := must(ParseFederation(bytes.NewReader(must(parsed.Format()))))
		if before, after := must(newContract(parsed)).terms, must(newContract(again)).terms; !maps.Equal(before, after) {
			t.Errorf("formatting changed %v into %v", before, after)
		}
	})
}

// FuzzMessage replaces one message of a batch. Every party must then fail or finish, and any answer must be a label.
func FuzzMessage(f *testing.F) {
	var trials []*trial
	for _, p := range protocolNames() {
		for _, slaves := range [][]int{{1}, {2, 1}} {
			r := newRig(f, p, slaves...)
			if r.Validate() != nil {
				continue // hidden needs two sites
			}
			trials = append(trials, newTrial(r.Federation, slices.Repeat([]Data{line(1, 1, 2, 2)}, len(slices.Concat(r.keys...)))))
		}
	}
	for i, trial := range trials {
		for w, way := range trial.ways() {
			var honest memory.Batch
			must(trial.run(f.Context(), &honest, way.Goal, points(1)))
			for _, m := range honest.Sent[:min(len(honest.Sent), 12)] {
				f.Add(uint8(i), uint8(w), uint8(m.From), uint8(m.To), m.Channel, m.Body)
			}
		}
	}
	f.Fuzz(func(t *testing.T, which, way, from, to, channel uint8, body []byte) {
		trial := trials[int(which)%len(trials)]
		var replaced bool
		batch := memory.Batch{Tamper: func(m memory.Message) []byte {
			if replaced || m.From != exchange.Party(from) || m.To != exchange.Party(to) || m.Channel != channel {
				return m.Body
			}
			replaced = true
			return body
		}}
		answers, err := trial.run(t.Context(), &batch, trial.ways()[int(way)%len(trial.ways())].Goal, points(1))
		if err == nil && !trial.schemeTerms.AllowsLabel(answers.Labels[0]) {
			t.Errorf("%s gave label %v", trial.Protocol, answers.Labels[0])
		}
	})
}
