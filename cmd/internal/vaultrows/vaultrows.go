// Package vaultrows holds what the vault's commands and its HTTP API must agree on: how options are spelt, and the
// CSV in which rows are given. A [table.Writer] keeps the cells of that CSV from being taken for formulas.
package vaultrows

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

// The numbers of neighbours, unless the user gives another.
const (
	SearchK   = 10
	ClassifyK = 5
)

// ParseConditions is [table.ParseCondition] for each text.
func ParseConditions(texts []string) ([]table.Condition, error) {
	var conditions []table.Condition
	for _, text := range texts {
		condition, err := table.ParseCondition(text)
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, condition)
	}
	return conditions, nil
}

// ParseWeights reports whether votes are to be weighed by distance.
func ParseWeights(text string) (byDistance bool, err error) {
	if text != "uniform" && text != "distance" {
		return false, fmt.Errorf("the weights are %.40q, and must be uniform or distance", text)
	}
	return text == "distance", nil
}

// PredictionHeader names a query and its prediction.
func PredictionHeader() []string { return []string{"query", "prediction"} }

// MatchHeader names what WriteMatches writes, for a search with some columns.
func MatchHeader(columns []string) []string {
	return header([]string{"query", "rank", "id", "distance"}, columns)
}

// header appends the names of stored columns to fixed ones. A name that is taken gets "row_" in front, since a program
// that reads by name would otherwise see only one of the two.
func header(fixed, columns []string) []string {
	names := slices.Clone(fixed)
	for _, name := range columns {
		for slices.Contains(fixed, name) {
			name = "row_" + name
			for slices.Contains(columns, name) {
				name = "row_" + name
			}
		}
		names = append(names, name)
	}
	return names
}

// WriteMatches writes a line for each of a query's matches.
func WriteMatches(out *table.Writer, query string, matches []vault.Match) error {
	line := make([]string, 0, 8)
	for rank, m := range matches {
		line = append(line[:0], query, strconv.Itoa(rank+1), m.ID, table.FormatNumber(m.Distance))
		line = append(line, m.Cells.Strings()...)
		if err := out.Write(line); err != nil {
			return err
		}
	}
	return nil
}

// WriteSelection writes a header, and then each row's id, cells and vector. Dimensions are named from 0, as in an export.
func WriteSelection(out *table.Writer, found vault.Selection) error {
	line := header([]string{"id"}, found.Columns)
	for j := range found.Dimensions {
		line = append(line, strconv.Itoa(j))
	}
	if err := out.Write(line); err != nil {
		return err
	}
	for _, row := range found.Rows {
		line = append(line[:0], row.ID)
		line = append(line, row.Cells...)
		for _, number := range row.Vector {
			line = append(line, table.FormatNumber(number))
		}
		if err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}
