package report

import (
	"bytes"
	_ "embed"
	"errors"
	"html/template"
)

//go:embed page.html
var pageTemplate string

// HTML returns the report as a page that needs no other file.
func (r *Report) HTML() ([]byte, error) {
	page := template.Must(template.New("page").Funcs(template.FuncMap{
		"svg": func(n int) template.HTML { return template.HTML(r.charts[n-1]) },
	}).Parse(pageTemplate))
	var out bytes.Buffer
	err := page.Execute(&out, map[string]any{"Title": r.title, "Parts": r.parts})
	return out.Bytes(), errors.Join(r.err, err)
}
