// Package report renders an experiment's results as Markdown and as one
// self-contained HTML page. All text is plain: nothing in it is markup.
package report

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hushknn/hushknn/experiments/internal/chart"
)

// A Report is a title and a sequence of headings, paragraphs, tables and charts.
type Report struct {
	title  string
	parts  []part
	charts [][]byte // as SVG
	err    error    // from drawing them
}

// A part has one of its first four fields set.
type part struct {
	Heading   string
	Paragraph string
	Table     *Table
	Chart     int // from 1
	Caption   string
}

// New starts a report.
func New(title string) *Report { return &Report{title: title} }

// Heading starts a section.
func (r *Report) Heading(text string) { r.parts = append(r.parts, part{Heading: text}) }

// Textf adds a paragraph.
func (r *Report) Textf(format string, args ...any) {
	r.parts = append(r.parts, part{Paragraph: fmt.Sprintf(format, args...)})
}

// Table adds a table, which takes rows until the report is rendered.
func (r *Report) Table(header ...string) *Table {
	t := &Table{Header: header}
	r.parts = append(r.parts, part{Table: t})
	return t
}

// Chart adds a chart. One that cannot be drawn is an error of HTML and Save.
func (r *Report) Chart(c chart.Lines) {
	svg, err := c.SVG()
	if err != nil {
		r.err = errors.Join(r.err, err)
		return
	}
	r.charts = append(r.charts, svg)
	r.parts = append(r.parts, part{Chart: len(r.charts), Caption: c.Title})
}

// Save writes name.html, name.md and the latter's charts, name-1.svg and so on,
// into dir, which it creates if need be.
func (r *Report) Save(dir, name string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	page, err := r.HTML()
	chartFile := func(n int) string { return fmt.Sprintf("%s-%d.svg", name, n) }
	files := map[string][]byte{name + ".html": page, name + ".md": []byte(r.markdown(chartFile))}
	for i, svg := range r.charts {
		files[chartFile(i+1)] = svg
	}
	for file, data := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, file), data, 0o666))
	}
	return err
}
