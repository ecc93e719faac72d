// Package chart draws line charts as SVG.
package chart

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Lines is a chart of one or more series on shared axes.
type Lines struct {
	Title  string
	X, Y   Axis
	Series []Series
}

// An Axis is linear unless Log is set, when its values must be positive.
type Axis struct {
	Label string
	Log   bool
	Zero  bool // a linear axis reaches down to 0
}

// A Series is one named line through the points (X[i], Y[i]).
type Series struct {
	Name string
	X, Y []float64
}

// Add appends a point to the named series, which it starts if need be.
func (c *Lines) Add(name string, x, y float64) {
	for i := range c.Series {
		if s := &c.Series[i]; s.Name == name {
			s.X = append(s.X, x)
			s.Y = append(s.Y, y)
			return
		}
	}
	c.Series = append(c.Series, Series{Name: name, X: []float64{x}, Y: []float64{y}})
}

const (
	plotWidth = 12 * vg.Centimeter
	height    = 8 * vg.Centimeter
	margin    = 3 * vg.Millimeter
)

// palette is Okabe and Ito's, which colour-blind readers can tell apart.
var palette = []color.RGBA{
	{R: 0x00, G: 0x72, B: 0xb2, A: 0xff},
	{R: 0xd5, G: 0x5e, B: 0x00, A: 0xff},
	{R: 0x00, G: 0x9e, B: 0x73, A: 0xff},
	{R: 0xcc, G: 0x79, B: 0xa7, A: 0xff},
	{R: 0xe6, G: 0x9f, B: 0x00, A: 0xff},
	{R: 0x56, G: 0xb4, B: 0xe9, A: 0xff},
	{R: 0x00, G: 0x00, B: 0x00, A: 0xff},
}

// SVG returns the chart as one svg element, fit for a file or for an HTML page.
func (c Lines) SVG() ([]byte, error) {
	p := plot.New()
	p.Title.Text = c.Title
	grid := plotter.NewGrid()
	grid.Vertical.Color = color.Gray{Y: 0xe4}
	grid.Horizontal.Color = color.Gray{Y: 0xe4}
	p.Add(grid)

	legend := plot.NewLegend()
	legend.Top = true
	legend.Left = true
	legend.YOffs = -2 * margin
	legend.Padding = margin / 2
	legend.TextStyle.Font.Variant = "Sans"
	legend.TextStyle.Font.Size = 10
	var legendWidth vg.Length
	for i, s := range c.Series {
		line, marks, err := c.line(s)
		if err != nil {
			return nil, fmt.Errorf("chart %q, series %q: %w", c.Title, s.Name, err)
		}
		line.Color = palette[i%len(palette)]
		line.Width = 1.5
		marks.Color = line.Color
		marks.Shape = plotutil.Shape(i)
		p.Add(line, marks)
		legend.Add(s.Name, line, marks)
		legendWidth = max(legendWidth, legend.ThumbnailWidth+legend.TextStyle.Width(s.Name)+3*margin)
	}
	p.Title.TextStyle.Font.Variant = "Sans"
	c.X.apply(&p.X)
	c.Y.apply(&p.Y)
	if ticks := c.wholeTicks(); ticks != nil {
		p.X.Tick.Marker = ticks
	}

	// The legend stands beside the plot, where it can hide no point.
	svg := vgsvg.New(plotWidth+legendWidth, height)
	canvas := draw.New(svg)
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())
	p.Draw(draw.Crop(canvas, margin, -legendWidth-margin, margin, -margin))
	legend.Draw(draw.Crop(canvas, plotWidth, 0, 0, -margin))

	var out bytes.Buffer
	if _, err := svg.WriteTo(&out); err != nil {
		return nil, err
	}
	return out.Bytes()[bytes.Index(out.Bytes(), []byte("<svg")):], nil
}

func (c Lines) line(s Series) (*plotter.Line, *plotter.Scatter, error) {
	if len(s.X) != len(s.Y) || len(s.X) == 0 {
		return nil, nil, fmt.Errorf("%d x values and %d y values", len(s.X), len(s.Y))
	}
	points := make(plotter.XYs, len(s.X))
	for i := range points {
		if c.X.Log && s.X[i] <= 0 || c.Y.Log && s.Y[i] <= 0 {
			return nil, nil, fmt.Errorf("(%g, %g) has no place on a logarithmic axis", s.X[i], s.Y[i])
		}
		points[i] = plotter.XY{X: s.X[i], Y: s.Y[i]}
	}
	return plotter.NewLinePoints(points)
}

func (a Axis) apply(axis *plot.Axis) {
	axis.Label.Text = a.Label
	axis.Label.TextStyle.Font.Variant = "Sans"
	axis.Label.TextStyle.Font.Size = 10
	axis.Tick.Label.Font.Variant = "Sans"
	axis.Tick.Label.Font.Size = 9
	axis.Tick.Marker = plot.TickerFunc(linearTicks)
	if a.Zero && !a.Log {
		axis.Min = min(axis.Min, 0)
	}
	if a.Log && axis.Min <= axis.Max {
		axis.Min /= 1.1
		axis.Max *= 1.1
		axis.Scale = plot.LogScale{}
		axis.Tick.Marker = plot.TickerFunc(logTicks)
	}
}

// wholeTicks labels each x, if all are small whole numbers on a linear axis. Otherwise it returns nil.
func (c Lines) wholeTicks() (ticks plot.ConstantTicks) {
	const greatest = 32
	for _, s := range c.Series {
		for _, x := range s.X {
			if c.X.Log || x != math.Trunc(x) || x < 0 || x > greatest {
				return nil
			}
			if tick := (plot.Tick{Value: x, Label: strconv.Itoa(int(x))}); !slices.Contains(ticks, tick) {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}

// linearTicks relabels gonum's, which all read 1 on an axis from 1.00 to 1.04.
func linearTicks(low, high float64) []plot.Tick {
	ticks := plot.DefaultTicks{}.Ticks(low, high)
	for i, tick := range ticks {
		if !tick.IsMinor() {
			ticks[i].Label = strconv.FormatFloat(tick.Value, 'g', 7, 64)
		}
	}
	return ticks
}

// logTicks labels the powers of ten, and more values the shorter the range is.
func logTicks(low, high float64) []plot.Tick {
	if high/low < 5 {
		return linearTicks(low, high)
	}
	var ticks []plot.Tick
	for power := int(math.Floor(math.Log10(low))); math.Pow10(power) <= high; power++ {
		for digit := 1; digit < 10 && float64(digit)*math.Pow10(power) <= high; digit++ {
			tick := plot.Tick{Value: float64(digit) * math.Pow10(power)}
			if digit == 1 || high/low < 1000 && (digit == 2 || digit == 5) {
				tick.Label = strconv.FormatFloat(tick.Value, 'g', 6, 64)
			}
			ticks = append(ticks, tick)
		}
	}
	return ticks
}
