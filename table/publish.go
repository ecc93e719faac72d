package table

// Publishing takes these steps:
//
//  1. Sort the sample's rows by person (publish_people.go, which also works out
//     every count and figure that is taken from them).
//  2. Check the figures that are given by hand, and that the sample is large enough for the rest.
//  3. List the classes, and each category's values, that enough people have.
//  4. Replace the exact means and deviations with rounded ones that enough people share.

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hushknn/hushknn/table/internal/cell"
)

const (
	fewestPeople = 3  // behind any figure, class or value that is published
	fewestSample = 30 // people in a sample from which anything is published
	mostValues   = 64 // listed for one column
)

// PublishOptions say what a published schema needs, and what is given by hand.
type PublishOptions struct {
	// Standardize says that rows will be standardised, which takes means and deviations.
	Standardize bool

	// Figures replace the sample's, and are written as they are. A key is the
	// name of a column, the number of a dimension from 1, or a regression's label.
	// Without Standardize, they fill missing numbers only if every number and date has them.
	Figures map[string]Figure

	// Classes are listed whether or not the sample has them.
	Classes []string
}

// Published is what may be told of a sample.
type Published struct {
	Schema *Schema

	// LabelSize is the usual size of a regression's label: |mean| + deviation,
	// rounded up to a power of two. It is 0 for classes.
	LabelSize float64

	// Extent is that of the numbers, if they are not standardised. Round whatever is told of it.
	Extent Extent

	// Notes tell whoever holds the sample what was kept back. They are not for other parties.
	Notes []string
}

// Publish turns what [Infer] found in a sample into a schema for every party to
// read. It leaves found as it is.
//
// The schema holds nothing that fewer than three people determine. Each person weighs the same, however many rows they have,
// and rows whose person is missing are left out. This is a minimum cell size, not differential privacy: the schema does tell
// roughly what the sample's people are like. It has:
//
//   - For each number and date, a deviation of two significant digits, and a mean that ends at the same decimal place. The
//     most extreme person is left out for as long as the two most extreme hold over 90% of the sum of squares.
//   - No deviation, if fewer than three people then differ from the commonest value, or have a value at all. The mean is that
//     value, to six digits, if three people share it. So one cell that is not zero looks the same as none. Such a column
//     counts for nothing under standard scaling, and a site where it varies is refused until it is given figures or is
//     ignored. Such a dimension of vectors takes the median deviation of the others.
//   - Without standard scaling, no means or deviations, but a magnitude under the same rules: see [Column]. Vectors have one
//     for all their dimensions.
//   - The classes that three people have, spelt as most rows spell them, and those that the options give.
//   - A category's values that three people and 1% of the sample have: the 64 commonest at most, folded and sorted.
//
// Text whose values people do not share (over 90% distinct, with each person's values counted once) is left out, however small
// the sample is, unless Hints.Categories keeps it. A column that has no value in the sample is refused, since a site may have some.
//
// A sample of fewer than 30 people gives only the names and kinds of its columns, and no model of images. The options must
// then give the classes, and the figures of each number and date and of a regression's label. Unscaled vectors need none.
func Publish(found *Inference, options PublishOptions) (*Published, error) {
	people, err := newPopulation(found)
	if err != nil {
		return nil, err
	}
	if len(found.empty) > 0 { // a site may well have values there, and they would not count
		return nil, fmt.Errorf("the sample has no value in %s; leave such a column out with Hints.Ignore, "+
			"or keep it with Hints.Categories, or with Hints.Numbers and PublishOptions.Figures", cell.QuoteAll(found.empty))
	}
	schema := *found.Schema
	schema.Columns = slices.Clone(schema.Columns)
	schema.Person = found.Person
	p := &publisher{Published: Published{Schema: &schema}, found: found, options: options, population: people}
	if people.nobody > 0 {
		p.notef("rows left out of the sample, since their %s is missing: %d", cell.Quote(found.Person), people.nobody)
	}
	steps := []func() error{p.readFigures, p.checkSize, p.publishClasses, p.publishCategories, p.publishNumbers}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if schema.Regress {
		p.publishLabelSize()
	}
	if err := schema.Validate(); err != nil {
		return nil, err
	}
	return &p.Published, nil
}

// A publisher holds the work of one call of Publish.
type publisher struct {
	Published
	found      *Inference
	options    PublishOptions
	population *population
	key        func(name string) string
	byHand     map[string]Figure // options.Figures, under folded names
}

func (p *publisher) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// small reports whether the sample has too few people to give anything but its columns.
func (p *publisher) small() bool { return p.population.people < fewestSample }

// figureNames returns the names of all that can have a figure.
func (p *publisher) figureNames() []string {
	names := p.Schema.numberNames()
	if p.Schema.Regress {
		names = append(names, p.Schema.Label)
	}
	return names
}

// readFigures checks the figures that are given by hand.
func (p *publisher) readFigures() error {
	names := p.figureNames()
	p.key = p.found.Schema.NameKey()
	known := p.found.Schema.keys().Set(names...)
	p.byHand = map[string]Figure{}
	for _, name := range slices.Sorted(maps.Keys(p.options.Figures)) {
		figure := p.options.Figures[name]
		key := p.key(name)
		_, twice := p.byHand[key]
		switch {
		case !known[key]:
			return fmt.Errorf("PublishOptions.Figures names %s, which is not a number or a date among the features; those are %s",
				cell.Quote(name), cmp.Or(cell.QuoteAll(names), "none"))
		case twice:
			return fmt.Errorf("PublishOptions.Figures names %s twice", cell.Quote(name))
		case !validScale(figure.Mean, figure.Deviation):
			return fmt.Errorf("PublishOptions.Figures for %s: %w", cell.Quote(name), errFigureRange)
		}
		p.byHand[key] = figure
	}
	return nil
}

// notByHand returns those of some names that have no figure given by hand.
func (p *publisher) notByHand(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, given := p.byHand[p.key(name)]
		return given
	})
}

// checkSize refuses a small sample from which something would have to be taken.
func (p *publisher) checkSize() error {
	if !p.small() {
		return nil
	}
	s := p.Schema
	size := fmt.Sprintf("the sample has %d of the %d people that it needs", p.population.people, fewestSample)
	if s.Person != "" {
		size += fmt.Sprintf(", counted by its column %s", cell.Quote(s.Person))
	}
	if s.Images != nil && s.Images.Model != "" {
		return fmt.Errorf("%s, and the %s features are fitted on its images; use a larger sample, or photo or plain xray",
			size, s.Images.Features)
	}

	needed := p.figureNames()
	if !p.options.Standardize {
		needed = needed[s.Dimensions:] // unscaled vectors can go without a magnitude
	}
	var lacking []string
	if names := p.notByHand(needed); len(names) > 0 {
		lacking = append(lacking, "figures for "+cell.QuoteAll(names))
	}
	if p.classified() {
		listed, _ := p.classes()
		if len(listed) == 0 || len(listed) > len(newClassSet(p.options.Classes).names) {
			lacking = append(lacking, "classes of "+cell.Quote(s.Label))
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return fmt.Errorf("%s, so what is taken from it could give them away; use a larger one, "+
		"or give every figure (COL=MEAN,DEVIATION) with PublishOptions.Figures and every class with PublishOptions.Classes (still to give: %s)",
		size, strings.Join(lacking, "; "))
}

func (p *publisher) classified() bool { return p.Schema.Label != "" && !p.Schema.Regress }

// classes returns the classes that are given by hand or that enough people have, and how many others there are.
func (p *publisher) classes() (listed []string, rare int) {
	set := newClassSet(p.options.Classes)
	counts := p.population.classes()
	for class, name := range p.usualSpellings() {
		_, given := set.byKey[cell.ClassKey(name)]
		if given || counts[class].people >= fewestPeople {
			set.add(name)
		} else {
			rare++
		}
	}
	sortClasses(set.names)
	return set.names, rare
}

// usualSpellings returns the sample's classes as most rows spell them. Infer
// spells each as its first row does, and a slip there would show that row's class.
func (p *publisher) usualSpellings() []string {
	classes := newClassSet(p.found.Schema.Classes)
	rows := p.found.labelRows
	for _, label := range slices.Sorted(maps.Keys(rows)) {
		class := classes.add(label)
		if rows[label] > rows[classes.names[class]] {
			classes.names[class] = label
		}
	}
	return classes.names
}

func (p *publisher) publishClasses() error {
	if !p.classified() {
		if len(p.options.Classes) > 0 {
			return errors.New("PublishOptions.Classes applies only to a label that has classes")
		}
		return nil
	}
	listed, rare := p.classes()
	if len(listed) == 0 {
		return fmt.Errorf("no class of %s has three people in the sample; "+
			"name the classes with PublishOptions.Classes, or use Hints.Regress if it is a quantity", cell.Quote(p.Schema.Label))
	}
	if rare > 0 {
		p.notef("classes left out, since fewer than three people in the sample have them: %d; PublishOptions.Classes adds them", rare)
	}
	p.Schema.Classes = listed
	return nil
}

// publishCategories lists the values that three people and 1% of the sample have, and leaves out a column in which nearly
// every value is one person's.
func (p *publisher) publishCategories() error {
	_, width := p.Schema.Width()
	if width == 0 {
		return nil
	}
	counts := p.population.categories(width)
	var kept []Column
	for _, c := range p.Schema.Columns {
		if c.Kind.Numeric() {
			kept = append(kept, c)
			continue
		}
		count := counts[0]
		counts = counts[1:]
		if c.Kind == Category && !p.found.categories[Fold(c.Name)] && isPersonal(count) {
			p.notef("column %s is left out: people in the sample do not share its values, so it may identify them; "+
				"Hints.Categories keeps it", cell.Quote(c.Name))
			continue
		}
		if !p.small() {
			c.Values = p.found.commonValues(count, c.Kind, max(fewestPeople, (p.population.people+99)/100))
		}
		kept = append(kept, c)
	}
	if len(kept) == 0 {
		return errors.New(strings.Join(append([]string{"the sample has no column that can be a feature"}, p.Notes...), "; "))
	}
	p.Schema.Columns = kept
	return nil
}

// isPersonal reports whether a column is over 90% distinct, when each person's values are counted once.
func isPersonal(count headcount[uint64]) bool {
	holders := 0
	for _, heads := range count {
		holders += heads.people
	}
	return holders == 0 || 10*len(count) > 9*holders
}

// commonValues returns the commonest values that at least so many people have. They are sorted, so that no rank shows.
func (found *Inference) commonValues(count headcount[uint64], kind Kind, fewest int) []string {
	holders := map[string]int{}
	for code, heads := range count {
		if heads.people < fewest {
			continue
		}
		text := found.spellings[code]
		// A file must be able to hold the text, and to give its code back.
		if utf8.ValidString(text) && cell.Code(text, cell.Kind(kind)) == code {
			holders[text] = heads.people
		}
	}
	values := slices.SortedFunc(maps.Keys(holders), func(a, b string) int {
		return cmp.Or(cmp.Compare(holders[b], holders[a]), cmp.Compare(a, b))
	})
	values = values[:min(len(values), mostValues)]
	slices.Sort(values)
	return values
}

// ListValues gives each of the schema's categories its commonest values, however few people have them. For a schema that
// others read, use [Publish].
func (found *Inference) ListValues() {
	_, width := found.Schema.Width()
	if width == 0 {
		return
	}
	var everyRow population
	for _, batch := range found.Tables {
		for i := range batch.Rows.Len() {
			everyRow.rows = append(everyRow.rows, personRow{batch: batch, row: i, person: len(everyRow.rows)})
		}
	}
	counts := everyRow.categories(width)
	for j, c := range found.Schema.Columns {
		if !c.Kind.Numeric() {
			found.Schema.Columns[j].Values = found.commonValues(counts[0], c.Kind, 1)
			counts = counts[1:]
		}
	}
}

// publishNumbers replaces the exact means and deviations that Infer found.
func (p *publisher) publishNumbers() error {
	names := p.Schema.numberNames()
	shared := make([]Figure, len(names))
	if !p.small() {
		shared = p.population.figures(len(names))
	}
	var err error
	if p.options.Standardize || len(p.notByHand(names)) == 0 {
		err = p.publishFigures(names, shared)
	} else {
		err = p.publishMagnitudes(shared)
	}
	if err == nil && !p.options.Standardize {
		p.publishExtent(names, shared) // which needs the schema's means
	}
	return err
}

// publishFigures gives each number the figure that is given by hand, or else its shared one, rounded.
func (p *publisher) publishFigures(names []string, shared []Figure) error {
	figures := p.Schema.rounded(shared)
	var flat []string
	for j, name := range names {
		if figure, given := p.byHand[p.key(name)]; given {
			figures[j] = figure
		} else if figures[j].Deviation == 0 {
			flat = append(flat, name)
		}
	}
	if len(flat) > 0 && p.Schema.Dimensions > 0 {
		return errors.New("no dimension varies among three people in the sample, so none can be standardised; " +
			"use a larger sample, or go without PublishOptions.Standardize")
	}
	for _, name := range flat {
		p.notef("column %s gets no deviation, since fewer than three people in the sample vary in it; "+
			"a site where it varies will be refused until the column gets PublishOptions.Figures or Hints.Ignore", cell.Quote(name))
	}
	p.Schema.setFigures(figures)
	return nil
}

func (p *publisher) publishExtent(names []string, shared []Figure) {
	figures := slices.Clone(shared)
	for j, name := range names {
		if figure, given := p.byHand[p.key(name)]; given {
			figures[j] = figure
		}
	}
	p.Extent = p.Schema.extentOf(figures, !p.small() && p.population.wholeNumbers(len(names)))
}

// publishMagnitudes gives the schema no figures but those given by hand, and magnitudes in place of the others.
func (p *publisher) publishMagnitudes(shared []Figure) error {
	s := p.Schema
	s.NoMeans = true
	if s.Dimensions > 0 {
		if len(p.notByHand(s.numberNames())) < s.Dimensions {
			return errors.New("without standard scaling, PublishOptions.Figures must give every dimension of the vectors, or none")
		}
		length := 0.0
		for _, figure := range shared {
			length = math.Hypot(length, figure.size())
		}
		s.Means = nil
		s.Deviations = nil
		s.Magnitude = magnitudeOf(length / math.Sqrt(float64(s.Dimensions)))
		return nil
	}
	for j, c := range s.numericColumns() {
		figure, given := p.byHand[p.key(c.Name)]
		c.Mean = figure.Mean
		c.Deviation = figure.Deviation
		if !given {
			c.Magnitude = magnitudeOf(shared[j].size())
		}
	}
	return nil
}

func (p *publisher) publishLabelSize() {
	figure, given := p.byHand[p.key(p.Schema.Label)]
	if !given {
		figure = roundFigure(p.population.labelFigure())
	}
	if !given && figure.Deviation == 0 {
		p.notef("fewer than three people in the sample vary in the label %s, so its size is a guess; "+
			"PublishOptions.Figures gives it", cell.Quote(p.Schema.Label))
	}
	p.LabelSize = ceilToPowerOfTwo(cmp.Or(math.Abs(figure.Mean)+figure.Deviation, 1))
}
