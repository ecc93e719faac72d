package protocol

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/exchange/memory"
)

func FuzzFederationFile(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/v1/federation.toml")))
	r := newRig(f, Hidden, 1, 2, 1)
	r.Askers = []string{"a"}
	r.Sites[0].Addresses = []string{"a.example.org:4002"}
	r.Stretch = &Stretch{Weights: []float64{1}, Directions: []Direction{{Weight: 1, Coefficients: []float64{1}}}}
	f.Add(must(r.Format()))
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

func FuzzKeyFile(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/v1/master.pem")))
	f.Fuzz(func(t *testing.T, text []byte) {
		key, err := parseKey(text, "site.key")
		if err != nil {
			if !strings.HasPrefix(err.Error(), "site.key is not") {
				t.Errorf("the error may quote the file: %v", err)
			}
			return
		}
		if id := must(ParseID(key.ID().String())); id != key.ID() {
			t.Errorf("the ID %s reads back as %s", key.ID(), id)
		}
	})
}

func FuzzStanding(f *testing.F) {
	f.Add(standing{Left: endless, Rows: 4096}.encode())
	f.Add(standing{Left: 7, Broken: true}.encode())
	f.Fuzz(func(t *testing.T, message []byte) {
		s, err := parseStanding(message)
		if err == nil && (s.Left < 0 || s.Rows < 0 || must(parseStanding(s.encode())) != s) {
			t.Errorf("%x gave %+v", message, s)
		}
	})
}

func FuzzGain(f *testing.F) {
	gain := Gain{Time: time.Unix(1.8e9, 0).UTC(), Verdict: "joining pays", Table: [][]string{{"score", "alone"}, {"auc", "0.8"}}}
	f.Add(must(json.Marshal(storedGain{Version: gainVersion, Gain: gain})))
	f.Fuzz(func(t *testing.T, text []byte) {
		gain, err := parseGain(text)
		if err == nil && (len(gain.Table) == 0 || gain.Page != nil) {
			t.Errorf("got %+v", gain)
		}
	})
}

// FuzzAuditSummary requires that no line is counted twice.
func FuzzAuditSummary(f *testing.F) {
	r := newRig(f, TopK, 1)
	r.startMaster(0)
	state := f.TempDir()
	stop := r.serve(r.newSlave(r.Federation, r.keys[0][0], line(0, 0), SlaveOptions{State: state}))
	r.wantLabel(0, 0)
	wantError(f, r.cheat(func(int, []byte) []byte { return nil }), ErrMalformed)
	stop()
	check(f, r.master.Close())
	f.Add(must(os.ReadFile(filepath.Join(state, AuditFile))))

	f.Fuzz(func(t *testing.T, log []byte) {
		summary := AuditSummary{ByToken: true}
		if summary.Read(bytes.NewReader(log)) != nil {
			return
		}
		counted := summary.Loads + summary.NewTerms + summary.Tunings + summary.Damaged
		for _, total := range summary.Totals() {
			counted += total.Batches + min(total.Refused, 1)
		}
		if lines := bytes.Count(log, []byte("\n")) + 1; counted > lines {
			t.Errorf("%d lines were counted as %d", lines, counted)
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
