package garbling

import (
	"crypto/aes"
	"crypto/rand"
	"math"
	"math/bits"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/kernel"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
	"github.com/hushknn/hushknn/internal/mpc/sharing/sharingtest"
)

// A trial is one computation among three parties, on rows of so many lanes.
type trial struct {
	lanes int
	seeds [3]sharing.Seeds // of the garbled channel
	// prepare, if set, may spoil a party or its ring.
	prepare func(*Party)

	ring    *sharingtest.Ring // the garbled channel
	parties [3]*Party
}

func newTrial(lanes int) *trial { return &trial{lanes: lanes, seeds: sharingtest.GenerateSeeds()} }

// run deals some rows, and gives each party its wires.
func (t *trial) run(rows []byte, part func(p *Party, inputs []Wire) error) error {
	shared := sharingtest.NewRing()
	seeds := sharingtest.GenerateSeeds()
	t.ring = shared.Another()
	messages := sharing.Deal(rand.Reader, slices.Clone(rows))
	return shared.Run(func(i int) error {
		shares, err := sharing.NewParty(i, seeds[i], shared.At(i))
		if err != nil {
			return err
		}
		defer shares.Close()
		t.parties[i], err = NewParty(shares, sharingtest.Only(t.ring.At(i), t.seeds[i]), 0)
		if err != nil {
			return err
		}
		if t.prepare != nil {
			t.prepare(t.parties[i])
		}
		inputs, err := t.parties[i].Input(messages[i], len(rows)/sharing.RowSize(t.lanes), t.lanes)
		if err != nil {
			return err
		}
		return part(t.parties[i], inputs)
	})
}

// open has the parties open a program's outputs, for the sake of what they send.
func (t *trial) open(program *circuit.Program, rows []byte) error {
	return t.run(rows, func(p *Party, inputs []Wire) error {
		_, err := p.Open(program, inputs, t.lanes)
		return err
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// randomGates returns all the wires of a circuit with every kind of gate, constants and repeated operands among them.
func randomGates(r *mathrand.Rand, inputs int) (*circuit.Builder, []circuit.Wire) {
	c, wires := circuit.New(circuit.FewProducts, inputs)
	wires = append(wires, circuit.Zero, circuit.One)
	pick := func() circuit.Wire { return wires[r.IntN(len(wires))] }
	for range 60 {
		var sum circuit.Sum
		for range 1 + r.IntN(3) {
			sum = append(sum, circuit.Product{pick(), pick()})
		}
		wires = append(wires, c.Wire(sum), c.Xor(pick(), pick()))
	}
	return c, wires
}

func opening(wires int) *circuit.Program {
	c, inputs := circuit.New(circuit.FewProducts, wires)
	var sums []circuit.Sum
	for _, wire := range inputs {
		sums = append(sums, circuit.Sum{{wire, circuit.One}})
	}
	return c.Compile(sums)
}

// Each program's outputs go back to shares, and into another garbled run.
func TestGarbledRunsGiveWhatRunsInTheClearDo(t *testing.T) {
	const inputs = 5
	r := mathrand.New(mathrand.NewPCG(1, 0))
	for range 50 {
		c, wires := randomGates(r, inputs+2)
		program := c.CompileWires(wires)
		values := make([]uint64, inputs)
		for i := range values {
			values[i] = r.Uint64()
		}
		var parts [3][]byte
		check(t, newTrial(64).run(kernel.Bytes(values), func(p *Party, in []Wire) error {
			outputs, err := p.Run(program, append(in, p.Constant(false), p.Constant(true)), 64)
			if err != nil {
				return err
			}
			shared, err := p.ToShares(outputs, 64)
			if err != nil {
				return err
			}
			outputs, err = p.FromShares(shared, 64)
			if err != nil {
				return err
			}
			parts[p.role], err = p.Open(opening(len(wires)), outputs, 64)
			return err
		}))
		got, err := sharing.Combine(parts, 8*len(wires))
		check(t, err)
		if want := program.Evaluate(append(values, 0, math.MaxUint64)); !slices.Equal(kernel.Longs(got), want) {
			t.Fatalf("got %x, want %x", kernel.Longs(got), want)
		}
	}
}

// comparison opens whether one number of eight bits is greater than another.
func comparison() *circuit.Program {
	c, inputs := circuit.New(circuit.FewProducts, 16)
	greater, _ := c.Compare(inputs[:8], inputs[8:])
	return c.Compile([]circuit.Sum{greater})
}

// rowsOf gives every lane of so many wires the same bit.
func rowsOf(bit byte, wires, lanes int) []byte {
	return slices.Repeat([]byte{0xff * bit}, wires*sharing.RowSize(lanes))
}

// seenByEvaluator returns every label that it was sent.
func (t *trial) seenByEvaluator() (seen []label) {
	for _, m := range t.ring.Received[Evaluator] {
		seen = append(seen, unsafe.Slice((*label)(unsafe.Pointer(&m.Body[0])), len(m.Body)/LabelSize)...)
	}
	return seen
}

// showsOffset reports whether the offset is one of some labels, or the XOR of two. With it, the evaluator would learn all.
func showsOffset(offset label, seen []label) bool {
	all := map[label]bool{{}: true}
	for _, l := range seen {
		all[l] = true
	}
	return slices.ContainsFunc(seen, func(l label) bool { return all[l.xor(offset)] })
}

// streamOfZeros stands for keys that mask nothing.
type streamOfZeros struct{}

func (streamOfZeros) XORKeyStream(dst, src []byte) { copy(dst, src) }

func withoutKeys(p *Party) { p.keys = streamOfZeros{} }

func TestTheEvaluatorNeverSeesTheOffset(t *testing.T) {
	seen := func(trial *trial, bit byte) []label {
		err := trial.open(comparison(), rowsOf(bit, 16, trial.lanes))
		check(t, err)
		return trial.seenByEvaluator()
	}
	first := newTrial(64)
	once := seen(first, 0)
	offset := first.parties[Garbler].offset
	if showsOffset(offset, slices.Concat(once, seen(newTrial(64), 1))) {
		t.Error("the evaluator can find the offset")
	}

	if !showsOffset(offset, slices.Concat(once, seen(first, 1))) {
		t.Error("the test cannot tell that the same seeds served twice")
	}
	first.prepare = withoutKeys
	if !showsOffset(offset, seen(first, 0)) {
		t.Error("the test cannot tell that the inputs have no keys")
	}
}

// worstBias returns how far, in standard deviations, the ones at any bit of some labels are from half of them.
func worstBias(labels []label) (worst float64) {
	for bit := range 128 {
		var ones int
		for _, l := range labels {
			ones += int([]uint64{l.low, l.high}[bit/64] >> (bit % 64) & 1)
		}
		worst = max(worst, math.Abs(float64(2*ones-len(labels)))/math.Sqrt(float64(len(labels))))
	}
	return worst
}

// Every lane has the same values, so a wire's labels are samples of one distribution, as are a gate's tables.
func TestTheEvaluatorsLabelsAndTablesAreUniform(t *testing.T) {
	const lanes = 2048
	c, wires := circuit.New(circuit.FewProducts, 2)
	program := c.CompileWires(append(wires, c.And(wires[0], wires[1])))
	bias := func(bit byte, prepare func(*Party)) (worst float64) {
		trial := newTrial(lanes)
		trial.prepare = prepare
		check(t, trial.run(rowsOf(bit, 2, lanes), func(p *Party, inputs []Wire) error {
			outputs, err := p.Run(program, inputs, lanes)
			for i := 0; p.role == Evaluator && i < len(outputs); i++ {
				worst = max(worst, worstBias(outputs[i].labels))
			}
			return err
		}))
		var halves [2][]label
		for i, half := range trial.seenByEvaluator()[2*lanes:] {
			halves[i%2] = append(halves[i%2], half)
		}
		return max(worst, worstBias(halves[0]), worstBias(halves[1]))
	}
	const chance = 7 // which is passed less than once in 10^8 times
	for bit := range byte(2) {
		if got := bias(bit, nil); got > chance {
			t.Errorf("with inputs of %d, a bit is %.1f deviations from even", bit, got)
		}
		if bias(bit, withoutKeys) <= chance {
			t.Error("the labels look uniform even without keys")
		}
	}
}

// An opener that is also the helper or the evaluator knows its own third. It must not learn the other two apart.
func TestEachPartOfAnOutputIsMasked(t *testing.T) {
	const lanes = 4096
	trial := newTrial(lanes)
	var masks [3][]byte
	check(t, trial.run(rowsOf(0, 1, lanes), func(p *Party, inputs []Wire) (err error) {
		masks[p.role], err = p.Open(opening(1), inputs, lanes)
		for i, third := range p.thirds(inputs, lanes) {
			masks[p.role][i] ^= third
		}
		return err
	}))
	for role, mask := range masks {
		var ones int
		for _, b := range mask {
			ones += bits.OnesCount8(b)
		}
		if math.Abs(float64(2*ones-lanes)) > 7*math.Sqrt(lanes) {
			t.Errorf("party %d's mask has %d ones in %d bits", role, ones, lanes)
		}
	}
}

func TestASenderStaysWithinItsWindowAndIsSentNothingButAcknowledgements(t *testing.T) {
	const lanes = window / 8
	trial := newTrial(lanes)
	err := trial.open(comparison(), rowsOf(0, 16, lanes))
	check(t, err)
	for _, sender := range []int{Garbler, Helper} {
		acks := trial.ring.Received[sender]
		if unacked := trial.ring.BytesFrom(sender)/LabelSize - len(acks)*ackLabels; len(acks) == 0 || unacked > window+pieceLabels {
			t.Errorf("party %d waited for %d acknowledgements, and ended %d labels ahead", sender, len(acks), unacked)
		}
	}
	if sent := trial.ring.BytesFrom(Evaluator); sent != 0 {
		t.Errorf("the evaluator sent %d bytes", sent)
	}
}

// A resizingRing gives every message one length.
type resizingRing struct {
	sharing.Ring
	size int
}

func (r resizingRing) Receive(int, int) ([]byte, error) { return make([]byte, r.size), nil }

func TestMessagesOfTheWrongLengthAreRefused(t *testing.T) {
	for _, size := range []int{0, 15, 17, 1 << 20} {
		for _, spoil := range []func(*Party) *receiver{
			func(p *Party) *receiver { return &p.inputs },
			func(p *Party) *receiver { return &p.tables },
		} {
			trial := newTrial(3)
			trial.prepare = func(p *Party) { spoil(p).ring = resizingRing{Ring: spoil(p).ring, size: size} }
			if err := trial.open(comparison(), rowsOf(0, 16, 3)); err == nil || !strings.Contains(err.Error(), "garbled message") {
				t.Errorf("%d bytes gave %v", size, err)
			}
		}
	}
}

func TestTheOffsetIsUniformButForItsColor(t *testing.T) {
	offsets := make([]label, 2048)
	for i := range offsets {
		var seed [sharing.SeedSize]byte
		_, _ = rand.Read(seed[:])
		var p Party
		p.drawOffset(seed)
		if p.offset.color() != 1 {
			t.Fatal("a wire's two labels have one color")
		}
		offsets[i] = p.offset.xor(label{low: uint64(i % 2)})
	}
	if got := worstBias(offsets); got > 7 {
		t.Errorf("a bit is %.1f deviations from even", got)
	}
}

// The half with number i must be hashed as π(π(x) ⊕ i) ⊕ π(x), so that no two halves share a tweak.
func TestTheHashIsThatOfTheProof(t *testing.T) {
	seed := [sharing.SeedSize]byte{1, 2, 3}
	block, err := aes.NewCipher(seed[:16])
	check(t, err)
	permute := func(x label) label {
		labels := []label{x}
		block.Encrypt(bytesOf(labels), bytesOf(labels))
		return labels[0]
	}
	g := newGates(seed)
	inputs := []label{{low: 5}, {low: 5}, {high: 9}, {low: 1, high: 1}}
	for gate := range uint64(100) {
		for i, got := range g.hash(inputs...) {
			once := permute(inputs[i])
			half := 2*gate + uint64(i%2)
			if got != permute(once.xor(label{low: half})).xor(once) {
				t.Fatalf("gate %d, label %d: the hash differs", gate, i)
			}
		}
	}
}
