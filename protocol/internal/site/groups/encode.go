package groups

import (
	"crypto/cipher"
	"errors"
	"io"

	"github.com/hushknn/hushknn/knn"
)

// The stored form is a run of records: the summary, each person, and each group. Their fields are little-endian, in
// the order of the code below, and a list or a name follows its length. Whole records are packed into chunks. Each
// chunk is stored as a 32-bit length and then its ciphertext, bound to the caller's label and to its position.

// ErrSealed reports stored groups that are damaged, or under another key or label.
var ErrSealed = errors.New("the groups do not open")

// Save writes the groups under an AEAD that picks its own nonces. No two calls with one key may have the same label.
func (g *Groups) Save(w io.Writer, aead cipher.AEAD, label []byte) error {
	c := &coder{to: w, aead: aead, label: label}
	g.code(c)
	c.flush()
	c.writing.Wait()
	return c.err
}

// Open reads what Save wrote.
func Open(r io.Reader, aead cipher.AEAD, label []byte) (*Groups, error) {
	g := new(Groups)
	c := &coder{from: r, aead: aead, label: label}
	g.code(c)
	if c.err != nil {
		return nil, c.err
	}
	return g, nil
}

// code writes the groups to a coder, or reads them from it.
func (g *Groups) code(c *coder) {
	c.startRecord()
	list(c, &g.Columns, func(column *column) {
		c.text(&column.Name)
		c.flag(&column.Numeric)
		c.flag(&column.Unused)
	})
	list(c, &g.Classes, c.text)
	long(c, &g.Cohorts)
	long(c, &g.Unreplaced)
	length(c, &g.people)
	length(c, &g.groups)
	for i := range g.people {
		c.startRecord()
		g.people[i].code(c)
	}
	for i := range g.groups {
		c.startRecord()
		g.groups[i].code(c)
	}
}

func (p *person) code(c *coder) {
	long(c, &p.ID)
	long(c, &p.Hash)
	list(c, &p.Rows, func(hash *uint64) { long(c, hash) })
	word(c, &p.Class)
	word(c, &p.Group)
	c.flag(&p.Absent)
	long(c, &p.Cohort)
	words(c, &p.LeftOut)
	words(c, &p.Marks)
	words(c, &p.Past)
	long(c, &p.Forgotten)
	c.flag(&p.Behind)
}

func (g *group) code(c *coder) {
	word(c, &g.Class)
	words(c, &g.Counts)
	list(c, &g.Means, c.number)
	list(c, &g.Shares, func(s *knn.Share) {
		long(c, &s.Category)
		long(c, &s.Code)
		c.number(&s.Part)
	})
	c.flag(&g.Withdrawn)
	long(c, &g.Digest)
}
