package cli

import (
	"fmt"

	"github.com/hushknn/hushknn/table"
)

// DescribeRows says how many rows a source gave, and what was filled in or passed over.
func DescribeRows(r table.Report) string {
	text := fmt.Sprintf("%d rows used", r.Rows)
	if r.Filled > 0 {
		text += fmt.Sprintf(", %d missing numbers filled with their column's mean", r.Filled)
	}
	if r.Skipped > 0 {
		text += fmt.Sprintf(", %d rows skipped for want of a label or of features", r.Skipped)
	}
	if r.Strays > 0 {
		text += fmt.Sprintf(", %d files skipped that are not images", r.Strays)
	}
	return text
}
