package page

import (
	"fmt"
	"html"
	"math"
)

// A chart is some lines on two axes.
type chart struct {
	title string
	x, y  axis
	lines []line
}

type axis struct {
	name      string
	low, high float64
}

type line struct {
	name   string // for the key; it may be empty
	points [][2]float64
}

// colours can be told apart with any kind of colour blindness (Okabe and Ito).
var colours = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"}

// The plot's place in the picture.
const left, top, width, height = 60.0, 30.0, 350.0, 240.0

// place returns how far along the axis a value is.
func (a axis) place(value float64) float64 { return (value - a.low) / (a.high - a.low) }

// fitted returns the axis that has every line's second figures, between round numbers.
func fitted(name string, lines []line) axis {
	a := axis{name: name, low: math.Inf(1), high: math.Inf(-1)}
	for _, l := range lines {
		for _, p := range l.points {
			a.low = min(a.low, p[1])
			a.high = max(a.high, p[1])
		}
	}
	step := math.Pow(10, math.Floor(math.Log10(max(a.high-a.low, 1e-3*math.Abs(a.high), 1e-9)))) / 2
	a.low = math.Floor(a.low/step) * step
	a.high = max(math.Ceil(a.high/step)*step, a.low+step)
	return a
}

func (d *document) chart(c chart) {
	const ticks, keyLine = 5, 16.0
	text := func(x, y float64, anchor, words string) {
		fmt.Fprintf(d, `<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>`+"\n", x, y, anchor, html.EscapeString(words))
	}
	bottom := top + height
	end := bottom + 44 + keyLine*float64(len(c.lines))
	fmt.Fprintf(d, `<svg viewBox="0 0 430 %.0f" role="img" aria-label="%s">`+"\n", end, html.EscapeString(c.title))
	text(left, top-12, "start", c.title+": "+c.y.name)
	text(left+width/2, bottom+34, "middle", c.x.name)
	for tick := range ticks + 1 {
		part := float64(tick) / ticks
		x := left + part*width
		y := bottom - part*height
		fmt.Fprintf(d, `<path d="M%.1f %.1fv%.1fM%.1f %.1fh%.1f" stroke="#d8dee5"/>`+"\n", x, top, height, left, y, width)
		text(x, bottom+16, "middle", fmt.Sprintf("%.3g", c.x.low+part*(c.x.high-c.x.low)))
		text(left-6, y+4, "end", fmt.Sprintf("%.4g", c.y.low+part*(c.y.high-c.y.low)))
	}
	for i, l := range c.lines {
		colour := colours[i%len(colours)]
		fmt.Fprintf(d, `<polyline fill="none" stroke="%s" stroke-width="2" points="`, colour)
		for _, p := range l.points {
			fmt.Fprintf(d, "%.1f,%.1f ", left+c.x.place(p[0])*width, bottom-c.y.place(p[1])*height)
		}
		d.WriteString("\"/>\n")
		y := bottom + 50 + keyLine*float64(i)
		fmt.Fprintf(d, `<path d="M%.0f %.0fh20" stroke="%s" stroke-width="2"/>`+"\n", left, y-4, colour)
		text(left+26, y, "start", l.name)
	}
	d.WriteString("</svg>\n")
}
