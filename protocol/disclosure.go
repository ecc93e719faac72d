package protocol

import (
	"fmt"
	"strings"
)

// Disclosure says who learns what under the federation, in clauses that semicolons separate.
func (f *Federation) Disclosure() string { return strings.Join(f.Disclosures(), "; ") }

// Disclosures returns those clauses, or none if the federation is not valid.
func (f *Federation) Disclosures() []string {
	c, err := newContract(f)
	if err != nil {
		return nil
	}
	disclosure := c.scheme.Disclosure()
	clauses := []string{"for each query the master learns " + disclosure.Asker, disclosure.Sites}
	asker := "the master"
	if len(f.Askers) > 0 {
		asker = "an asker"
		clauses = []string{f.whoAsks(), "for each query its asker learns " + disclosure.Asker, disclosure.Sites}
	}
	if group := f.GroupSize(); group == 1 {
		clauses = append(clauses, "sites serve their rows as they are, so enough queries can rebuild a person's row")
	} else {
		people := "each row counts as a person, since the file names no person column"
		if f.Schema.Person != "" {
			people = fmt.Sprintf("rows with the same %q count as one person", f.Schema.Person)
		}
		clauses = append(clauses,
			fmt.Sprintf("sites serve averages of at least %d people, and enough queries can rebuild those, "+
				"with whatever their members share", group),
			people)
	}
	if f.Quorum > 0 && f.Quorum < len(f.Sites) {
		clauses = append(clauses, fmt.Sprintf("%s may ask as few as %d of the %d sites", asker, f.Quorum, len(f.Sites)))
	}
	if f.Calibrate {
		clauses = append(clauses, "once for each consent, the master may learn each column's count, mean and deviation "+
			"over all that the sites serve")
	}
	if f.Tune {
		clauses = append(clauses,
			fmt.Sprintf("in up to %d runs for each consent, the master may learn sums and products over all that the sites serve, "+
				"and pooled scores of held-out rows", TuningRuns),
			fmt.Sprintf("in those runs each site learns the labels nearest its own rows, "+
				"and any two rankers (%s) together could read those rows", strings.Join(f.rankerNames(), ", ")))
	}
	return append(clauses, "every party sees "+f.fileShows())
}

func (f *Federation) whoAsks() string {
	names := f.askerNames()
	if !f.MasterOnlyRelays {
		names = append([]string{"the master"}, names...)
	}
	budget := "each have a budget of their own"
	if f.Budget == Unlimited {
		budget = "have no budget unless a site sets one"
	}
	return fmt.Sprintf("those who may ask (%s) %s, and the master sees no query or answer but its own",
		strings.Join(names, ", "), budget)
}

// fileShows lists what the federation file tells of the sample that it was made from.
func (f *Federation) fileShows() string {
	var means, sizes, values bool
	for _, c := range f.Schema.Columns {
		means = means || c.Mean != 0 || c.Deviation != 0
		sizes = sizes || c.Magnitude != 0
		values = values || len(c.Values) > 0
	}
	shown := []string{"the columns' names"}
	add := func(has bool, what string) {
		if has {
			shown = append(shown, what)
		}
	}
	add(len(f.Schema.Classes) > 0, "the classes")
	add(means || len(f.Schema.Means) > 0, "means and deviations")
	add(sizes || f.Schema.Magnitude != 0 || f.clamps() && f.scale() == Unscaled, "the numbers' rough sizes")
	add(values, "the categories' common values")
	add(f.Stretch != nil, "which columns bear on the label")
	add(f.LabelLimit != 0, "the label's rough size")
	add(f.Schema.Images != nil && f.Schema.Images.Model != "", "a model fitted on images")
	return "what the file shows of its sample: " + strings.Join(shown, ", ")
}
