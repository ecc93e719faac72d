package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hushknn/hushknn/table"
)

// PrintSchema shows each column's kind with a few values as some sources' readers took them, so that a misreading is seen.
// Every line starts with the indent.
func PrintSchema(out io.Writer, indent string, schema *table.Schema, reports ...table.Report) {
	const mostExamples = 3
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, column := range schema.Columns {
		var examples []string
		for _, report := range reports {
			for _, example := range report.Examples[column.Name] {
				if len(examples) < mostExamples && !slices.Contains(examples, example) {
					examples = append(examples, example)
				}
			}
		}
		fmt.Fprintf(w, "%s%s\t%q\t%s\n", indent, column.Kind, column.Name, strings.Join(examples, ", "))
	}
	_ = w.Flush()

	if schema.Dimensions > 0 {
		fmt.Fprintf(out, "%svectors of %d numbers\n", indent, schema.Dimensions)
	}
	if schema.Regress {
		fmt.Fprintf(out, "%slabel %q: a quantity\n", indent, schema.Label)
	} else if schema.Label != "" {
		fmt.Fprintf(out, "%slabel %q: %s\n", indent, schema.Label, abridge(schema.Classes))
	}
}

func abridge(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
