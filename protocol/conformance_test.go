package protocol

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/internal/fixture"
	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/exchange/memory"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/table"
)

// The conformance suite runs each way of every scheme in the table of protocols, in memory, with every output, kind of data and shape
// of federation. A new scheme joins it by being in that table.

// A trial is a federation's holders, with no network.
type trial struct {
	*contract
	holders map[exchange.Party]scheme.Holder
	served  []*table.Batch // by slave
}

// newTrial gives each slave its rows, in the order of the file.
func newTrial(f *Federation, data []Data) *trial {
	t := &trial{contract: must(newContract(f)), holders: make(map[exchange.Party]scheme.Holder)}
	if f.MasterRanks() {
		t.holders[exchange.Hub] = must(t.scheme.Hold(exchange.Hub, scheme.Rows{}))
	}
	for i, slave := range t.members.Slaves(t.members.Everyone()) {
		key := GenerateKey()
		key.id = t.members.ID(slave)
		h := must(newSlave(t.contract, key, data[i], SlaveOptions{}, true)).current()
		t.holders[slave] = h.holder
		t.served = append(t.served, h.served.Batch)
	}
	return t
}

func (t *trial) run(ctx context.Context, batch *memory.Batch, goal circuit.Goal, queries *knn.Rows) (answers *scheme.Answers, err error) {
	parts := map[exchange.Party]func(exchange.Exchange) error{
		exchange.Asker: func(x exchange.Exchange) (err error) {
			answers, err = scheme.Ask(t.scheme, x, queries)
			return err
		},
	}
	for party, holder := range t.holders {
		parts[party] = func(x exchange.Exchange) error {
			part, err := scheme.Await(holder, x, queries.Len(), goal)
			if err != nil {
				return err
			}
			return part(x)
		}
	}
	err = batch.Run(ctx, parts)
	return answers, err
}

// expected returns the answer that the served rows would give if they were pooled.
func (t *trial) expected(query *knn.Rows) (label float64, probabilities []float64) {
	var sites [][]row // with each row's distance in place of its position, so that the query is at 0
	for i, slave := range t.members.Slaves(t.members.Everyone()) {
		if t.members.SiteOf(slave) == len(sites) {
			sites = append(sites, nil)
		}
		served := t.served[i]
		if served.Rows.Len() == 0 {
			continue
		}
		rows := make([]row, served.Rows.Len())
		for _, neighbor := range must(must(knn.NewIndex(served.Rows, t.schemeTerms.Space)).Search(query, len(rows))) {
			rows[neighbor.Row] = row{x: neighbor.Distance, label: served.Labels[neighbor.Row]}
			if t.Protocol.HidesQueries() {
				rows[neighbor.Row].x = newOracle(t.Federation).distance(served.Rows, neighbor.Row, query)
			}
		}
		sites[len(sites)-1] = append(sites[len(sites)-1], rows...)
	}
	want := plainAnswer(t.Federation, sites, 0)
	return want.Label, want.Probabilities
}

// A dataKind makes a source of so many rows, whose labels are 0, 1 and 2.
type dataKind struct {
	name   string
	metric knn.Metric
	group  int
	source func(t *testing.T, random *rand.Rand, rows int) table.Source
}

var dataKinds = []dataKind{
	{name: "tied numbers", group: 1, source: csvOf("a,b", func(r *rand.Rand) string { return fmt.Sprintf("%d,%d", r.IntN(4), r.IntN(4)) })},
	{name: "mixed columns", group: 1, source: csvOf("age,seen,ward,smoker", mixedRow)},
	{name: "averages", group: 3, source: csvOf("age,seen,ward,smoker", mixedRow)},
	{name: "manhattan", metric: knn.Manhattan, group: 1, source: csvOf("age,seen,ward,smoker", mixedRow)},
	{name: "cosine", metric: knn.Cosine, group: 3, source: csvOf("a,b,c", func(r *rand.Rand) string {
		return fmt.Sprintf("%.3f,%.3f,%.3f", r.NormFloat64(), r.NormFloat64(), r.NormFloat64())
	})},
	{name: "cosine with categories", metric: knn.Cosine, group: 3, source: csvOf("age,seen,ward,smoker", mixedRow)},
	{name: "images", group: 1, source: imageFolder},
}

func mixedRow(r *rand.Rand) string {
	age := fmt.Sprintf("%.1f", 50+15*r.NormFloat64())
	if r.IntN(10) == 0 {
		age = ""
	}
	ward := []string{"north", "south", "east", ""}[r.IntN(4)]
	return fmt.Sprintf("%s,2020-%02d-%02d,%s,%t", age, 1+r.IntN(12), 1+r.IntN(28), ward, r.IntN(2) == 0)
}

func csvOf(header string, row func(*rand.Rand) string) func(*testing.T, *rand.Rand, int) table.Source {
	return func(_ *testing.T, random *rand.Rand, rows int) table.Source {
		text := header + ",label\n"
		for range rows {
			text += fmt.Sprintf("%s,%d\n", row(random), random.IntN(3))
		}
		return table.Source{Path: "rows.csv", Input: strings.NewReader(text)}
	}
}

func imageFolder(t *testing.T, random *rand.Rand, rows int) table.Source {
	dir := t.TempDir()
	labels := "file,label\n"
	for i := range rows {
		picture := image.NewGray(image.Rect(0, 0, 32, 32))
		across := 1 + 9*random.Float64()
		down := 1 + 9*random.Float64()
		for p := range picture.Pix {
			picture.Pix[p] = uint8(128 + 120*math.Sin(float64(p%32)/across+float64(p/32)/down))
		}
		var encoded bytes.Buffer
		check(t, png.Encode(&encoded, picture))
		check(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".png")), encoded.Bytes(), 0o600))
		labels += fmt.Sprintf("%d.png,%d\n", i, random.IntN(3))
	}
	check(t, os.WriteFile(filepath.Join(dir, "labels.csv"), []byte(labels), 0o600))
	return table.Source{Path: dir}
}

// shapes gives each site's number of slaves. The last slave of the last shape has no rows.
var shapes = [][]int{{1}, {1, 1}, {1, 2, 1}, {1, 1, 1, 1, 1}}

func TestConformance(t *testing.T) {
	fixture.Long(t)
	ran := make(map[Protocol]int)
	for _, kind := range dataKinds {
		for _, output := range []string{"class", "probabilities", "mean"} {
			random := rand.New(rand.NewPCG(1, 2))
			var sources []table.Source
			for range 5 {
				sources = append(sources, kind.source(t, random, 18))
			}
			found := must(table.Infer(t.Context(), sources, table.Hints{Label: "label", Regress: output == "mean", NoPerson: true}))
			queries := found.Tables[4].Rows
			data := convertEach(found.Tables[:4], func(b *table.Batch) Data { return Data{Batch: b} })
			data = append(data, Data{Batch: &table.Batch{Rows: knn.NewRows(found.Schema.Width())}})

			for _, p := range protocolNames() {
				for _, shape := range shapes {
					r := newRig(t, p, shape...)
					r.Schema = found.Schema
					r.K = 4
					r.Scale = ""
					r.Range = 0
					if p.HidesQueries() {
						check(t, r.FitRange(found.Schema.ExtentOf(found.Tables...)))
					}
					r.Metric = kind.metric
					r.Group = kind.group
					switch output {
					case "probabilities":
						r.Output = Probabilities
					case "mean":
						r.LabelLimit = 2
					}
					if r.Validate() != nil {
						continue // the count below holds each scheme to what it serves
					}
					ran[p]++
					t.Run(fmt.Sprintf("%s/%s/%s/%v", p, kind.name, output, shape), func(t *testing.T) {
						trial := newTrial(r.Federation, data)
						for _, way := range trial.ways() {
							conform(t, trial, way.Goal, queries)
						}
					})
				}
			}
		}
	}
	if got, want := fmt.Sprint(ran), "map[blind:84 dmin:28 hidden:54 topk:84]"; got != want {
		t.Errorf("ran %s, want %s", got, want)
	}
}

// conform holds a scheme to the pooled answers, and to the rules of [exchange.Exchange].
func conform(t *testing.T, trial *trial, goal circuit.Goal, queries *knn.Rows) {
	if Way(goal) == Garbled {
		queries = queries.Slice(0, 2)
	}
	var batch memory.Batch
	answers, err := trial.run(t.Context(), &batch, goal, queries)
	check(t, err)
	classes := len(answers.Probabilities) / queries.Len()
	for q := range queries.Len() {
		label, probabilities := trial.expected(queries.Slice(q, q+1))
		got := answers.Probabilities[q*classes:][:classes]
		if math.Abs(answers.Labels[q]-label) > 1e-12 || !slices.Equal(got, probabilities) {
			t.Errorf("query %d: got %v %v, want %v %v", q, answers.Labels[q], got, label, probabilities)
		}
	}
	if (answers.Pairs != nil) != trial.Protocol.ShowsDistances() {
		t.Error("the table of protocols is wrong about what the asker sees")
	}

	for _, m := range batch.Unread() {
		if Way(goal) != Garbled || len(m.Body) > 0 { // a garbler does not wait for its last acknowledgements
			t.Errorf("party %d never received a message from party %d", m.To, m.From)
		}
	}
	for _, m := range batch.Sent {
		if m.From != exchange.Asker && !trial.scheme.Routes(m.From, m.To) {
			t.Errorf("party %d sent to party %d, which is no route", m.From, m.To)
		}
	}
	if late := batch.Late(); len(late) > 0 {
		t.Errorf("party %d may still be waiting for party %d when the asker ends the batch", late[0].To, late[0].From)
	}
}

// These figures change only with a scheme's design. Each is for six sites, k = 3, four classes and one number a row.
func TestRoundsAndBytes(t *testing.T) {
	var got []string
	for _, p := range protocolNames() {
		r := newRig(t, p, 1, 1, 1, 1, 1, 1)
		r.K = 3
		trial := newTrial(r.Federation, slices.Repeat([]Data{line(1, 1, 2, 2, 3, 3)}, 6))
		for _, way := range trial.ways() {
			for _, queries := range []int{1, 64} {
				var batch memory.Batch
				must(trial.run(t.Context(), &batch, way.Goal, points(make([]float64, queries)...)))
				got = append(got, fmt.Sprintf(
					"%s, %d: %d rounds on one channel; %d bytes from the asker, %d from the first site, %d from the last",
					trial.jobOf(way.Goal), queries, batch.Rounds(),
					batch.BytesFrom(exchange.Asker), batch.BytesFrom(exchange.FirstSlave), batch.BytesFrom(exchange.FirstSlave+5)))
			}
		}
	}
	wantGolden(t, "costs.txt", got)
}
