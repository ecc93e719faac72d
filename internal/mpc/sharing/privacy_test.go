package sharing_test

// These tests look at what the parties to a real ranking see. Every lane holds
// the same query, so a row is 8,192 samples of one bit of a party's view.

import (
	"crypto/cipher"
	"crypto/rand"
	"crypto/subtle"
	"math"
	"math/bits"
	"slices"
	"testing"
	"testing/cryptotest"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/kernel"
	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/ranking/rankingtest"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
	"github.com/hushknn/hushknn/internal/mpc/sharing/sharingtest"
)

const (
	lanes     = 8192
	rowSize   = lanes / 8
	listWires = 3 * (64 + 3)
)

var shape = ranking.Shape{Sites: 3, K: 3, Classes: 6, Queries: lanes}

// Both data sets give class 5: one unanimously and at distance zero, the other
// by two votes to one from different sites.
func unanimous(int, int) rankingtest.Neighbor { return rankingtest.Neighbor{Label: 5} }

func contested(site, i int) rankingtest.Neighbor {
	distance := 0.1 + float64(3*i+site)
	return rankingtest.Neighbor{Key: math.Float64bits(distance), Label: [3]uint64{2, 5, 5}[site]}
}

// A masking makes the keystreams for one batch, given the rankers' seeds.
type masking func(seeds [3]sharing.Seeds, seed [32]byte) cipher.Stream

func intact(_ [3]sharing.Seeds, seed [32]byte) cipher.Stream { return sharing.RealKeystream(seed) }

// breaking replaces the streams of the rankers' seeds or else those of the sites'.
func breaking(rankers bool, broken func(seed [32]byte) cipher.Stream) masking {
	return func(seeds [3]sharing.Seeds, seed [32]byte) cipher.Stream {
		if slices.ContainsFunc(seeds[:], func(s sharing.Seeds) bool { return s.Next == seed }) == rankers {
			return broken(seed)
		}
		return sharing.RealKeystream(seed)
	}
}

type streamFunc func(dst, src []byte)

func (f streamFunc) XORKeyStream(dst, src []byte) { f(dst, src) }

// absent masks nothing.
func absent([32]byte) cipher.Stream {
	return streamFunc(func(dst, src []byte) { copy(dst, src) })
}

// restarts gives every message the same mask.
func restarts(seed [32]byte) cipher.Stream {
	return streamFunc(func(dst, src []byte) { sharing.RealKeystream(seed).XORKeyStream(dst, src) })
}

// generateSeeds starts a batch under a masking.
func generateSeeds(t *testing.T, mask masking) [3]sharing.Seeds {
	seeds := sharingtest.GenerateSeeds()
	sharing.ReplaceKeystream(t, func(seed [32]byte) cipher.Stream { return mask(seeds, seed) })
	return seeds
}

// newParty returns a party with no ring.
func newParty(t *testing.T, index int, seeds sharing.Seeds) *sharing.Party {
	t.Helper()
	party, err := sharing.NewParty(index, seeds, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(party.Close)
	return party
}

type run struct {
	rankingtest.Transcript
	seeds  [3]sharing.Seeds
	shares [3][][]byte
}

// rank also checks the answers, which no broken mask here alters.
func rank(t *testing.T, batch rankingtest.Batch, mask masking) run {
	t.Helper()
	r := run{seeds: generateSeeds(t, mask)}
	r.shares = batch.Share()
	var err error
	r.Transcript, err = rankingtest.Rank(shape, r.seeds, r.shares)
	if err != nil {
		t.Fatal(err)
	}
	classes, err := ranking.Open(shape, r.Outputs)
	if err != nil || !slices.Equal(classes, slices.Repeat([]uint64{5}, lanes)) {
		t.Fatalf("the classes are not all 5: %v", err)
	}
	return r
}

func TestOneRankersViewIsUniform(t *testing.T) {
	batch := rankingtest.NewBatch(shape, contested)
	for name, test := range map[string]struct {
		mask    masking
		uniform bool
	}{
		"masked":            {mask: intact, uniform: true},
		"inputs unmasked":   {mask: breaking(false, absent)},
		"ring unmasked":     {mask: breaking(true, absent)},
		"ring masks reused": {mask: breaking(true, restarts)},
	} {
		t.Run(name, func(t *testing.T) {
			cryptotest.SetGlobalRandom(t, 1)
			r := rank(t, batch, test.mask)
			for ranker := range 3 {
				bias := worstBias(view(t, r, ranker, test.mask))
				t.Logf("ranker %d: the worst row is %.1f deviations from even", ranker, bias)
				if uniform := bias < 6; uniform != test.uniform {
					t.Errorf("ranker %d: uniform is %v, want %v", ranker, uniform, test.uniform)
				}
			}
		})
	}
}

// view is all that a ranker receives, with its neighbour's output, and the
// combinations in which a flaw would show: its two components together, a
// message less the mask that it knows, and each message against the one before.
func view(t *testing.T, r run, ranker int, mask masking) (seen [][]byte) {
	party := newParty(t, ranker, r.seeds[ranker])
	for _, message := range r.shares[ranker] {
		wires, err := party.Input(message, listWires, lanes)
		if err != nil {
			t.Fatal(err)
		}
		own, next := components(wires)
		seen = append(seen, own, next, xor(own, next))
	}

	known := mask(r.seeds, r.seeds[ranker].Next)
	var previous []byte
	for _, m := range append(r.Received[ranker], sharingtest.Message{Body: r.Outputs[(ranker+1)%3]}) {
		message := m.Body
		stripped := make([]byte, len(message))
		known.XORKeyStream(stripped, message)
		seen = append(seen, message, stripped, xor(stripped, previous))
		previous = stripped
	}
	return seen
}

func components(wires []sharing.Wire) (own, next []byte) {
	for _, w := range wires {
		own = append(own, w.Own[:rowSize]...)
		next = append(next, w.Next[:rowSize]...)
	}
	return own, next
}

func xor(a, b []byte) []byte {
	sum := make([]byte, min(len(a), len(b)))
	subtle.XORBytes(sum, a, b)
	return sum
}

// worstBias is the furthest that any line, or any XOR of lines a row apart, is from half ones, in standard deviations.
// A long round is sent in pieces, but a line always lies within one wire.
func worstBias(messages [][]byte) (worst float64) {
	for _, message := range messages {
		neighbours := xor(message, message[min(rowSize, len(message)):])
		for row := range slices.Chunk(slices.Concat(message, neighbours), kernel.Line) {
			ones := 0
			for _, b := range row {
				ones += bits.OnesCount8(b)
			}
			worst = max(worst, math.Abs(float64(2*ones-8*len(row)))/math.Sqrt(float64(8*len(row))))
		}
	}
	return worst
}

func TestOutputsTellOnlyTheClass(t *testing.T) {
	const outputWires = 1 + 3 // whether there were enough rows, and the class
	batches := [2]rankingtest.Batch{rankingtest.NewBatch(shape, unanimous), rankingtest.NewBatch(shape, contested)}
	checkOnlyMasksHide(t, func(t *testing.T, world int, mask masking) []byte {
		outputs := rank(t, batches[world], mask).Outputs
		for _, output := range outputs {
			if len(output) != outputWires*rowSize {
				t.Fatalf("an output has %d bytes, want %d whatever the data", len(output), outputWires*rowSize)
			}
		}
		return slices.Concat(outputs[:]...)
	})
}

// With two sites the opener is also a party, and can set the parts beside its
// own components. Here x AND y is opened, x is zero, and y must stay secret.
func TestOpenerThatIsAPartyLearnsNoMore(t *testing.T) {
	b, in := circuit.New(circuit.FewGates, 2)
	and := b.Compile([]circuit.Sum{{{in[0], in[1]}}})
	checkOnlyMasksHide(t, func(t *testing.T, y int, mask masking) (seen []byte) {
		seeds := generateSeeds(t, mask)
		secret := slices.Concat(make([]byte, rowSize), slices.Repeat([]byte{byte(0xff * y)}, rowSize))
		for i, message := range sharing.Deal(rand.Reader, secret) {
			party := newParty(t, i, seeds[i])
			wires, err := party.Input(message, 2, lanes)
			if err != nil {
				t.Fatal(err)
			}
			part, err := party.Open(and, wires, lanes)
			if err != nil {
				t.Fatal(err)
			}
			seen = append(seen, part...)
			if own, next := components(wires); i == 2 {
				seen = slices.Concat(seen, own, next)
			}
		}
		return seen
	})
}

// checkOnlyMasksHide checks that the rows observed in worlds 0 and 1 have the
// same joint distribution, and that without the rankers' masks they do not.
func checkOnlyMasksHide(t *testing.T, observe func(t *testing.T, world int, mask masking) (rows []byte)) {
	for name, mask := range map[string]masking{"masked": intact, "unmasked": breaking(true, absent)} {
		t.Run(name, func(t *testing.T) {
			cryptotest.SetGlobalRandom(t, 2)
			histogram := map[int][2]float64{}
			for i := range 64 {
				for _, value := range laneValues(observe(t, i%2, mask)) {
					counts := histogram[value]
					counts[i%2]++
					histogram[value] = counts
				}
			}
			distance := difference(histogram)
			t.Logf("the worlds are %.1f deviations apart", distance)
			if alike, want := distance < 5, name == "masked"; alike != want {
				t.Errorf("alike is %v, want %v", alike, want)
			}
		})
	}
}

// laneValues reads each lane's bits in all the rows as one number.
func laneValues(rows []byte) []int {
	values := make([]int, lanes)
	for row := range slices.Chunk(rows, rowSize) {
		for lane := range values {
			values[lane] = values[lane]<<1 | int(row[lane/8]>>(lane%8)&1)
		}
	}
	return values
}

// difference is the two-sample chi-squared statistic, in standard deviations
// above what equal distributions give.
func difference(histogram map[int][2]float64) float64 {
	var statistic float64
	freedom := float64(len(histogram) - 1)
	for _, n := range histogram {
		statistic += (n[0] - n[1]) * (n[0] - n[1]) / (n[0] + n[1])
	}
	return (statistic - freedom) / math.Sqrt(2*freedom)
}
