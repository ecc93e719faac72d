package results

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// Explain draws the pairs behind an answer beside their mapping table.
func Explain(out io.Writer, schema *table.Schema, t *protocol.MappingTable) error {
	w := columns(out)
	fmt.Fprint(w, "\tsite\tlabel\tdistance")
	for i := range t.Pairs {
		fmt.Fprintf(w, "\td%d", i+1)
	}
	fmt.Fprintln(w, "\tweight")
	for i, pair := range t.Pairs {
		fmt.Fprintf(w, "  d%d\t%s\t%s\t%.6g", i+1, pair.Site, Label(schema, pair.Label), pair.Distance)
		for _, sign := range t.Signs[i] {
			fmt.Fprintf(w, "\t%+d", sign)
		}
		fmt.Fprintf(w, "\t%+d\n", t.Weights[i])
	}
	return w.Flush()
}

func columns(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }
