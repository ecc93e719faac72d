package vault

import "slices"

// A row of delimited text whose cells are all empty has no serial, and no search finds it. The settings only note
// where it stood, so that an export can put it back.

// emptyRows is a run of such rows.
type emptyRows struct {
	Before int `json:"before"` // the serial of the row that follows them
	Count  int `json:"count"`
}

// placeEmptyRows notes the input's empty rows in its settings, given the serial of its first row. A later call takes
// the place of an earlier one.
func (in *input) placeEmptyRows(first int) {
	placed := slices.Clip(in.earlierEmptyRows)
	for _, run := range in.report.EmptyRows {
		placed = append(placed, emptyRows{Before: first + run.Before, Count: run.Count})
	}
	in.settings.EmptyRows = placed
}

// writeEmptyRows writes the runs that stand before a serial, and returns the rest.
func writeEmptyRows(out verbatimCSV, runs []emptyRows, serial, width int) ([]emptyRows, error) {
	for len(runs) > 0 && runs[0].Before <= serial {
		cells := make([]string, width)
		for range runs[0].Count {
			if err := out.write(cells); err != nil {
				return nil, err
			}
		}
		runs = runs[1:]
	}
	return runs, nil
}
