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
	list(c, &g.columns, func(column *column) {
		c.text(&column.name)
		c.flag(&column.numeric)
		c.flag(&column.unused)
	})
	list(c, &g.classNames, c.text)
	long(c, &g.cohorts)
	long(c, &g.unreplaced)
	people := uint32(len(g.people))
	groups := uint32(len(g.groups))
	word(c, &people)
	word(c, &groups)
	records(c, &g.people, people, (*person).code)
	records(c, &g.groups, groups, (*group).code)
}

func (p *person) code(c *coder) {
	long(c, &p.id)
	long(c, &p.hash)
	list(c, &p.rows, func(hash *uint64) { long(c, hash) })
	word(c, &p.class)
	word(c, &p.group)
	c.flag(&p.absent)
	long(c, &p.cohort)
	words(c, &p.leftOut)
	words(c, &p.marks)
	words(c, &p.past)
	long(c, &p.forgotten)
	words(c, &p.seen)
	word(c, &p.heir)
}

func (g *group) code(c *coder) {
	word(c, &g.class)
	words(c, &g.counts)
	list(c, &g.means, c.number)
	list(c, &g.shares, func(s *knn.Share) {
		long(c, &s.Category)
		long(c, &s.Code)
		c.number(&s.Part)
	})
	c.flag(&g.withdrawn)
	long(c, &g.digest)
}
