package protocol

import (
	"fmt"
	"strings"
)

// Disclosure says who learns what under the federation, in clauses that semicolons separate.
func (f *Federation) Disclosure() string { return strings.Join(f.Disclosures(), "; ") }

// Disclosures returns those clauses.
func (f *Federation) Disclosures() []string {
	clauses := []string{"for each query the master learns " + f.masterLearns(), "every site sees every query"}
	if group := f.GroupSize(); group == 1 {
		clauses = append(clauses, "sites serve their rows as they are, so enough queries can rebuild a person's row")
	} else {
		people := "each row counts as a person, since the file names no person column"
		if f.Schema.Person != "" {
			people = fmt.Sprintf("rows with the same %q count as one person", f.Schema.Person)
		}
		clauses = append(clauses,
			fmt.Sprintf("sites serve averages of at least %d people, and enough queries can rebuild those, with whatever their members share", group),
			people)
	}
	if f.Quorum > 0 && f.Quorum < len(f.Sites) {
		clauses = append(clauses, fmt.Sprintf("the master may ask as few as %d of the %d sites", f.Quorum, len(f.Sites)))
	}
	if f.Calibrate {
		clauses = append(clauses, "once for each consent, the master may learn each column's count, mean and deviation over all that the sites serve")
	}
	return append(clauses, "every party sees "+f.fileShows())
}

func (f *Federation) masterLearns() string {
	answer := "the predicted class"
	if f.Schema.Regress {
		answer = "the mean of the k nearest labels"
	} else if f.Output == Probabilities {
		answer = "the votes for each class"
	}
	const trust = ", from which a few dozen queries rebuild one, so the sites must trust it"
	switch {
	case f.Protocol == DMin:
		return "each site's majority class and the distance of that class's nearest row" + trust
	case f.Protocol == TopK:
		return fmt.Sprintf("the distances and labels of each site's %d nearest rows", f.K) + trust
	case len(f.Sites) == 1:
		return answer + " and no distance"
	case f.MasterRanks():
		return answer + " and no distance, so long as it, being the third ranker, follows the protocol and is run by neither site"
	}
	return fmt.Sprintf("%s and no distance, so long as no two of the rankers (%s) collude", answer, strings.Join(f.rankerNames(), ", "))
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
	add(sizes || f.Schema.Magnitude != 0, "the numbers' rough sizes")
	add(values, "the categories' common values")
	add(f.LabelLimit != 0, "the label's rough size")
	add(f.Schema.Images != nil && f.Schema.Images.Model != "", "a model fitted on images")
	return "what the file shows of its sample: " + strings.Join(shown, ", ")
}
