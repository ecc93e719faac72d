package groups

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

func TestDamagedGroupsDoNotOpen(t *testing.T) {
	site := newTestSite(t, 4, true)
	site.load(randomVisits(20_000, 4))
	firstChunk := 4 + int(le.Uint32(site.stored))
	flipped := slices.Clone(site.stored)
	flipped[len(flipped)-1] ^= 1
	for name, stored := range map[string][]byte{
		"empty":      nil,
		"one chunk":  site.stored[:firstChunk],
		"the others": site.stored[firstChunk:],
		"flipped":    flipped,
	} {
		if _, err := Open(bytes.NewReader(stored), testAEAD(), nil); !errors.Is(err, ErrSealed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := Open(bytes.NewReader(site.stored), testAEAD(), []byte("another")); !errors.Is(err, ErrSealed) {
		t.Errorf("another label: got %v", err)
	}
}

// FuzzOpen seals any bytes as the only chunk. What opens must be stored as something that opens as the same.
func FuzzOpen(f *testing.F) {
	first := new(coder).context()
	open := func(plain []byte) (*Groups, error) {
		sealed := testAEAD().Seal(nil, nil, plain, first)
		return Open(bytes.NewReader(append(le.AppendUint32(nil, uint32(len(sealed))), sealed...)), testAEAD(), nil)
	}
	unseal := func(t testing.TB, stored []byte) []byte {
		plain, err := testAEAD().Open(nil, nil, stored[4:], first)
		if err != nil {
			t.Fatal(err)
		}
		return plain
	}
	save := func(t testing.TB, g *Groups) []byte {
		var stored bytes.Buffer
		if err := g.Save(&stored, testAEAD(), nil); err != nil {
			t.Fatal(err)
		}
		return unseal(t, stored.Bytes())
	}

	site := newTestSite(f, 1, true)
	for _, rows := range [][]visit{nil, numbered(1, 2, 3), append(numbered(4, 2, 3), at(2, 5)), numbered(4, 2)} {
		site.load(rows)
		f.Add(unseal(f, site.stored))
	}
	f.Add(slices.Repeat([]byte{0xff}, 64))
	f.Fuzz(func(t *testing.T, plain []byte) {
		g, err := open(plain)
		if err != nil || len(plain) >= chunkBytes {
			return
		}
		saved := save(t, g)
		again, err := open(saved)
		if err != nil || len(saved) > len(plain) || !bytes.Equal(save(t, again), saved) {
			t.Errorf("the groups changed in being stored: %v", err)
		}
	})
}
