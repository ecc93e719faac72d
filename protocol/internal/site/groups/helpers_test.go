package groups

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

func testAEAD() cipher.AEAD {
	block, _ := aes.NewCipher(make([]byte, 32))
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

var gap = math.NaN()

// A visit is one row of a test's site. Its last cell is a category, whose code is the cell's value.
type visit struct {
	person int
	class  float64
	cells  []float64
}

// A testSite updates groups as a slave does: from their stored form, each time.
type testSite struct {
	t      testing.TB
	terms  Terms
	named  bool          // whether rows name their people
	idOf   func(int) int // a person's identifier, if not their number
	stored []byte
}

func newTestSite(t testing.TB, numbers int, named bool) *testSite {
	schema := &table.Schema{Label: "y", Classes: []string{"a", "b"}}
	for j := range numbers {
		schema.Columns = append(schema.Columns, table.Column{Name: "x" + strconv.Itoa(j), Kind: table.Number})
	}
	schema.Columns = append(schema.Columns, table.Column{Name: "c", Kind: table.Category})
	return &testSite{t: t, named: named, terms: Terms{Schema: schema, Size: 3}}
}

func (s *testSite) batch(visits []visit) *table.Batch {
	numbers, _ := s.terms.Schema.Width()
	b := &table.Batch{Rows: knn.NewRows(numbers, 1), Unlisted: []string{"unlisted"}}
	if s.terms.Schema.Regress {
		b.Unlisted = nil
	}
	if s.named {
		b.People = []uint64{}
	}
	for i, v := range visits {
		row := slices.Clone(v.cells[:numbers])
		for j, x := range row {
			if math.IsNaN(x) {
				row[j] = 7
				b.Gaps = append(b.Gaps, i*numbers+j)
			}
		}
		var code uint64
		if last := v.cells[len(v.cells)-1]; !math.IsNaN(last) {
			code = uint64(last)
		}
		b.Rows.Append(row, []uint64{code})
		b.Labels = append(b.Labels, v.class)
		if s.idOf != nil {
			v.person = s.idOf(v.person)
		}
		if s.named {
			b.People = append(b.People, uint64(v.person))
		}
	}
	return b
}

func (s *testSite) try(visits []visit) (*Served, error) {
	g := new(Groups)
	if s.stored != nil {
		var err error
		g, err = Open(bytes.NewReader(s.stored), testAEAD(), nil)
		if err != nil {
			s.t.Fatal(err)
		}
	}
	served, err := g.Update(s.batch(visits), s.terms)
	if err != nil {
		return nil, err
	}
	var stored bytes.Buffer
	if err := g.Save(&stored, testAEAD(), nil); err != nil {
		s.t.Fatal(err)
	}
	s.stored = stored.Bytes()
	return served, nil
}

func (s *testSite) load(visits []visit) *Served {
	s.t.Helper()
	served, err := s.try(visits)
	if err != nil {
		s.t.Fatal(err)
	}
	return served
}

// cellsOf returns an average's numbers, then its category as the mean of the codes, then its label.
func cellsOf(s *Served, i int) []float64 {
	numbers, _ := s.Rows.Width()
	cells := make([]float64, numbers, numbers+2)
	s.Rows.Row(i, cells, nil)
	for j := range cells {
		if _, missing := slices.BinarySearch(s.Gaps, i*numbers+j); missing {
			cells[j] = gap
		}
	}
	var category float64
	for _, share := range s.Rows.Shares(i) {
		category += share.Part * float64(share.Code)
	}
	if category == table.MissingCategory {
		category = gap
	}
	return append(cells, category, s.Labels[i])
}

func total(s *Served) (sum Count) {
	for _, c := range s.Counts {
		sum.Averages += c.Averages
		sum.Served += c.Served
		sum.Waiting += c.Waiting
		sum.Withheld += c.Withheld
		sum.Behind += c.Behind
	}
	return sum
}
