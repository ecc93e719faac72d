package httprows

import (
	"slices"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
)

// Rules are where servers differ in reading rows.
type Rules struct {
	// Settings says where settings go, to a client that has put one in the body.
	Settings string
	// TooManyRows refuses a request that has more rows than a limit.
	TooManyRows func(limit int) error

	// Parameters, if there are any, are those by which a request changes its answers. A client that puts one in the body
	// must not get an answer that ignores it. So then the outermost object may hold nothing that would be ignored, and no
	// row may have a member with one of these names, unless that is among Stored.
	Parameters []string
	// Stored are the columns that a row is expected to have, whether or not they are features.
	Stored []string
}

const indexMember = "index" // of a body, in which pandas numbers its rows

func (l *Layout) strayError(name string) error {
	return httpserver.BadRequest.Errorf("the body has %.40q beside its rows, which would have no effect; %s", name, l.rules.Settings)
}

func (l *Layout) isStored(name string) bool { return l.stored[l.key(name)] }

// checkIgnored is given a member of a row that is no feature.
func (l *Layout) checkIgnored(name string) error {
	if slices.Contains(l.rules.Parameters, name) && !l.isStored(name) {
		return l.strayError(name)
	}
	return nil
}

// checkOutermost is given a body that is an object, and the rows in it, which may be that object itself.
func (r *rowReader) checkOutermost(body, rows value) error {
	if r.rules.Parameters == nil {
		return nil
	}
	isRow := len(rows) == len(body)
	for name, member := range body.members() {
		var used bool
		switch {
		case isRow:
			used = name == vectorMember || r.key(name) == r.idName || r.isStored(name)
		case name == columnsMember:
			used = r.namesValues(rows)
		default:
			used = member == rows && !slices.Contains(r.rules.Parameters, name) || name == indexMember || name == schemaMember
		}
		if !used {
			return r.strayError(name)
		}
	}
	return nil
}

// namesValues reports whether the body's columns can be the names of the values in some rows.
func (r *rowReader) namesValues(rows value) bool {
	for row := range rows.elements() {
		if row.kind() == '{' {
			return false
		}
	}
	return rows.kind() == '[' && (r.schema.Dimensions == 0 || len(r.columns) == r.schema.Dimensions)
}
