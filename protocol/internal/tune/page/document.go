// Package page writes tuning's reports, each as one file of HTML with no script and nothing to fetch.
package page

import (
	"bytes"
	"fmt"
	"html"
)

// A document is a page that is being written. Its methods escape all text.
type document struct{ bytes.Buffer }

const head = `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>%[1]s</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem; color: #1d2733 }
table { border-collapse: collapse; margin: 1rem 0 } th, td { padding: .2rem .9rem; text-align: right; border-bottom: 1px solid #d8dee5 }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
svg { width: 27rem; max-width: 100%%; font-size: 12px } meter { width: 12rem }
</style>
<h1>%[1]s</h1>
`

func newDocument(title string) *document {
	d := new(document)
	fmt.Fprintf(d, head, html.EscapeString(title))
	return d
}

func (d *document) element(tag, text string) {
	fmt.Fprintf(d, "<%s>%s</%[1]s>\n", tag, html.EscapeString(text))
}

func (d *document) heading(text string) { d.element("h2", text) }

func (d *document) paragraph(format string, args ...any) {
	d.element("p", fmt.Sprintf(format, args...))
}

// table takes its first row for the header.
func (d *document) table(rows [][]string) {
	d.WriteString("<table>\n")
	tag := "th"
	for _, row := range rows {
		d.WriteString("<tr>")
		for _, cell := range row {
			d.element(tag, cell)
		}
		tag = "td"
	}
	d.WriteString("</table>\n")
}

// A bar is a named figure between 0 and 1.
type bar struct {
	name  string
	value float64
}

func (d *document) bars(bars []bar) {
	d.WriteString("<table>\n")
	for _, b := range bars {
		fmt.Fprintf(d, `<tr><td>%s<td>%.3g<td><meter value="%[2]g"></meter>`+"\n", html.EscapeString(b.name), b.value)
	}
	d.WriteString("</table>\n")
}
