package report

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Markdown returns the report without its charts. Its tables are aligned, so it
// also reads well on a terminal.
func (r *Report) Markdown() string { return r.markdown(nil) }

func (r *Report) markdown(chartFile func(n int) string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n", escape(r.title))
	for _, p := range r.parts {
		switch {
		case p.Heading != "":
			fmt.Fprintf(&out, "\n## %s\n", escape(p.Heading))
		case p.Paragraph != "":
			fmt.Fprintf(&out, "\n%s\n", escape(p.Paragraph))
		case p.Table != nil:
			fmt.Fprintf(&out, "\n%s", p.Table.markdown())
		case p.Chart != 0 && chartFile != nil:
			fmt.Fprintf(&out, "\n![%s](%s)\n", escape(p.Caption), chartFile(p.Chart))
		}
	}
	return out.String()
}

func (t *Table) markdown() string {
	lines := make([]string, 2+len(t.Rows))
	for column, heading := range t.Header {
		cells := []string{escape(heading), "---"}
		for _, row := range t.Rows {
			cells = append(cells, escape(row[column]))
		}
		width := 0
		for _, cell := range cells {
			width = max(width, utf8.RuneCountInString(cell))
		}
		layout := "| %-*s "
		rule := "-"
		if t.Numeric(column) {
			layout = "| %*s "
			rule = ":"
		}
		cells[1] = strings.Repeat("-", width-1) + rule
		for i, cell := range cells {
			lines[i] += fmt.Sprintf(layout, width, cell)
		}
	}
	return strings.Join(lines, "|\n") + "|\n"
}

func escape(text string) string {
	return strings.NewReplacer(`\`, `\\`, "|", `\|`, "<", `\<`, "[", `\[`, "*", `\*`, "`", "\\`", "\n", " ").Replace(text)
}
