package format

// An Edit changes a row in place, before the reader sees it.
type Edit func(*Row) error

// Edited returns a table with another description, whose rows are changed on their way. newEdit is called for each run of a
// block. The rows have all their cells as text too, and the edit may change their cells and numbers.
func Edited(t Table, about Description, newEdit func() Edit) Table {
	e := edited{Table: t, about: about, newEdit: newEdit}
	if lister, ok := t.(Lister); ok {
		return editedLister{edited: e, lister: lister}
	}
	return e
}

type edited struct {
	Table
	about   Description
	newEdit func() Edit
}

func (e edited) Describe() Description { return e.about }

func (e edited) Next(allocate Allocator) (Block, error) {
	b, err := e.Table.Next(allocate)
	if err != nil {
		return nil, err
	}
	return e.block(b), nil
}

func (e edited) block(b Block) Block {
	return func(_ []bool, visit func(*Row) error) error {
		edit := e.newEdit()
		var own Row
		return b(nil, func(r *Row) error {
			if r.Empty {
				return visit(r)
			}
			own.Position = r.Position
			own.Cells = append(own.Cells[:0], r.Cells...)
			own.Numbers = append(own.Numbers[:0], r.Numbers...)
			own.Vector = r.Vector
			if err := edit(&own); err != nil {
				return err
			}
			return visit(&own)
		})
	}
}

type editedLister struct {
	edited
	lister Lister
}

func (e editedLister) List() Block { return e.block(e.lister.List()) }
