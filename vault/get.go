package vault

import (
	"context"
	"slices"
)

// Columns describe the cells that a vault stores with each row. The numbers of a vector are not among them.
type Columns struct {
	Names   []string
	Named   bool   // rows have ids of their own, and are not known by their serials
	ID      string // the one of Names that holds those ids, if any does
	Decimal string // the decimal mark in the cells
}

// Columns describes the current version's cells. It fetches nothing.
func (v *Vault) Columns() Columns { return v.current.Load().settings.columns() }

func (s *settings) columns() Columns {
	c := Columns{Names: slices.Clone(s.Header), Named: s.Named, Decimal: s.Decimal}
	if place := s.place(s.IDColumn); place >= 0 {
		c.ID = s.Header[place]
	}
	return c
}

// GetOptions say which parts of a row to return.
type GetOptions struct {
	// Columns are those whose cells are wanted. If it is empty, the whole row is: the cells of every column but the
	// ids' own, and any vector.
	Columns []string
}

// A Selection is some rows of one version of a vault.
type Selection struct {
	Columns    []string // the names of each row's cells
	Dimensions int      // the length of each row's vector
	Rows       []Row
}

// A Row is what a vault holds under an id. [Vault.Originals] fetches an image's file by its serial.
type Row struct {
	ID     string
	Serial int
	Cells  []string  // as they were read
	Vector []float64 // as it was read, before any scaling
}

// Get returns a row for each id, in order. If any id is unknown it returns none, and [ErrUnknownID].
//
// Finding rows takes one pass through all the cells, and finding vectors one through the blocks. Later calls go straight
// to the rows until a compaction, if [Config.CacheBytes] is at least 24 bytes for each row of the vault.
func (v *Vault) Get(ctx context.Context, ids []string, options GetOptions) (Selection, error) {
	return read(ctx, v, func(s *snapshot) (Selection, error) {
		found := Selection{Columns: options.Columns, Rows: make([]Row, len(ids))}
		cellsOf, err := s.settings.cellPicker(options.Columns)
		if err != nil {
			return Selection{}, err
		}
		if len(options.Columns) == 0 {
			found.Columns, cellsOf = s.settings.besideID()
			found.Dimensions = s.schema.Dimensions
		}
		entries, err := s.lookUp(ctx, ids)
		if err != nil {
			return Selection{}, err
		}
		serials := make([]int, len(entries))
		for i, e := range entries {
			serials[i] = e.serial
			found.Rows[i] = Row{ID: s.id(e.id, e.serial), Serial: e.serial, Cells: cellsOf(e)}
		}
		if found.Dimensions == 0 {
			return found, nil
		}
		vectors, err := s.vectorsOf(ctx, serials)
		if err != nil {
			return Selection{}, err
		}
		for i, serial := range serials {
			found.Rows[i].Vector = vectors[serial]
		}
		return found, nil
	})
}

// cellPicker returns a function that gives a row's cells in some columns.
func (s *settings) cellPicker(columns []string) (func(entry) []string, error) {
	getters := make([]func(entry) string, len(columns))
	for i, name := range columns {
		var err error
		getters[i], err = s.column(name)
		if err != nil {
			return nil, refused(err)
		}
	}
	return func(e entry) []string {
		cells := make([]string, len(getters))
		for i, cellOf := range getters {
			cells[i] = cellOf(e)
		}
		return cells
	}, nil
}

// besideID is like cellPicker for every column but the ids' own. It goes by places, since columns may have no names.
func (s *settings) besideID() (names []string, cellsOf func(entry) []string) {
	idPlace := s.place(s.IDColumn)
	var places []int
	for place, name := range s.Header {
		if place != idPlace {
			places = append(places, place)
			names = append(names, name)
		}
	}
	return names, func(e entry) []string {
		cells := make([]string, len(places))
		for i, place := range places {
			cells[i] = e.cell(place)
		}
		return cells
	}
}
