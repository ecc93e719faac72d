package table

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/table/internal/format"
)

var standard = PublishOptions{Standardize: true}

func mustPublish(t *testing.T, text string, hints Hints, options PublishOptions) *Published {
	t.Helper()
	published, err := Publish(mustInfer(t, hints, sites(text)...), options)
	if err != nil {
		t.Fatal(err)
	}
	return published
}

func publishError(t *testing.T, text string, hints Hints, options PublishOptions) error {
	t.Helper()
	_, err := Publish(mustInfer(t, hints, sites(text)...), options)
	return err
}

func noted(t *testing.T, p *Published, words string) {
	t.Helper()
	if notes := strings.Join(p.Notes, "\n"); !strings.Contains(notes, words) {
		t.Errorf("notes lack %s:\n%s", words, notes)
	}
}

// cohort returns a table of 40 people with three rows each. cell gives a person's column c at a visit.
func cohort(cell func(person, visit int) string) string {
	return lines("patient,c,x,class", 120, func(i int) string {
		return fmt.Sprintf("P%d,%s,%d,%c", i/3, cell(i/3, i%3), i%7, 'a'+i/3%2)
	})
}

// except gives the first people some cells, at every visit, and everyone else the usual one.
func except(usual string, first ...string) func(person, visit int) string {
	return func(person, _ int) string {
		if person < len(first) {
			return first[person]
		}
		return usual
	}
}

func TestPublishedSchema(t *testing.T) {
	text := lines("patient,age,smoker,ward,class", 120, func(i int) string {
		return fmt.Sprintf("P%d,%d,%s,%s,%c", i/3, 30+i/3, []string{"Yes", "no"}[i%2], []string{"ICU", "Day unit", "icu "}[i%3], 'a'+i%2)
	})
	in := mustInfer(t, byClass, sites(text)...)
	before := describe(in)
	published, err := Publish(in, standard)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the inference", describe(in), before)
	sameColumns(t, published.Schema.Columns, numberColumn("age", 50, 12),
		Column{Name: "smoker", Kind: Boolean, Values: []string{"false", "true"}},
		Column{Name: "ward", Kind: Category, Values: []string{"day unit", "icu"}})

	batch, _, err := Load(t.Context(), sites(text)[0], published.Schema)
	if err != nil {
		t.Fatal(err)
	}
	_, codes := features(batch)
	equalAll(t, "the second row's codes", codes[2:4], published.Schema.Columns[1].Codes()[0], published.Schema.Columns[2].Codes()[0])
	equal(t, "people", countPeople(batch), 40)
}

func TestNoFigureComesFromFewerThanThreePeople(t *testing.T) {
	spread := func(person, _ int) string { return fmt.Sprint(10 * (person % 2)) }
	for name, c := range map[string]struct {
		cell      func(person, visit int) string
		want      Figure
		magnitude float64
	}{
		"all zero":            {cell: except("0")},
		"one is not":          {cell: except("0", "73.25")},
		"two are not":         {cell: except("0", "73.25", "-73.25")},
		"three are not":       {cell: except("0", "40", "40", "40"), want: Figure{Mean: 3, Deviation: 11}, magnitude: 10},
		"two dwarf the third": {cell: except("0", "4000", "3000", "1")},
		"a constant":          {cell: except("36.666666", "41"), want: Figure{Mean: 36.6667}, magnitude: 100},
		"two have a value":    {cell: except("", "5", "5")},
		"three share one":     {cell: except("", "5", "5", "5"), want: Figure{Mean: 5}, magnitude: 10},
		"three differ":        {cell: except("", "5", "6", "7")},
		"two pairs":           {cell: except("", "5", "5", "7", "7")},
		"gaps do not count":   {cell: except("", "5", "5", "5", "7", "7", "7"), want: Figure{Mean: 6, Deviation: 1}, magnitude: 10},
		"no outlier":          {cell: spread, want: Figure{Mean: 5, Deviation: 5}, magnitude: 10},
		"outliers": {
			cell: func(person, visit int) string {
				if person < 2 && visit == 0 {
					return []string{"1e140", "-99999"}[person]
				}
				return spread(person, visit)
			},
			want: Figure{Mean: 5, Deviation: 5}, magnitude: 10,
		},
		"only visits differ": {
			cell: func(_, visit int) string { return fmt.Sprint(visit) },
			want: Figure{Mean: 1, Deviation: 0.82}, magnitude: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			published := mustPublish(t, cohort(c.cell), byClass, standard)
			sameColumns(t, published.Schema.Columns[:1], numberColumn("c", c.want.Mean, c.want.Deviation))
			equal(t, "no means", published.Schema.NoMeans, false)
			if c.want.Deviation == 0 {
				noted(t, published, `"c" gets no deviation`)
				noted(t, published, "PublishOptions.Figures or Hints.Ignore")
			}

			unscaled := mustPublish(t, cohort(c.cell), byClass, PublishOptions{}).Schema
			sameColumns(t, unscaled.Columns[:1], Column{Name: "c", Kind: Number, Magnitude: c.magnitude})
			equal(t, "no means", unscaled.NoMeans, true)
		})
	}
}

func TestEveryPersonWeighsTheSame(t *testing.T) {
	text := lines("patient,x,class", 40, func(i int) string { return fmt.Sprintf("P%d,%d,a", i, 10*(i%2)) })
	text += strings.Repeat("P1,10,a\n", 500) + strings.Repeat("NA,99,a\n", 5)
	published := mustPublish(t, text, byClass, standard)
	sameColumns(t, published.Schema.Columns, numberColumn("x", 5, 5))
	noted(t, published, `"patient" is missing: 5`)
}

func TestGapsInWideTablesDoNotCount(t *testing.T) {
	const width = 37
	text := lines("c"+strings.Join(format.Positions(width), ",c")+",class", 80, func(i int) string {
		cells := make([]string, width)
		for j := range cells {
			if (i/2+j)%3 != 0 {
				cells[j] = fmt.Sprint(100*j + 10*(i%2))
			}
		}
		return strings.Join(cells, ",") + ",a"
	})
	var want []Column
	for j := range width {
		want = append(want, numberColumn(fmt.Sprint("c", j+1), float64(100*j+5), 5))
	}
	sameColumns(t, mustPublish(t, text, byClass, standard).Schema.Columns, want...)
}

func TestASmallSampleNeedsEverythingByHand(t *testing.T) {
	people := func(n int) string {
		return lines("patient,age,seen,ward,class", 3*n, func(i int) string {
			return fmt.Sprintf("P%d,%d,2024-01-%02d,icu,%c", i/3, 30+i/3, 1+i%28, 'a'+i/3%2)
		})
	}
	equal(t, "30 people's error", publishError(t, people(30), byClass, standard), nil)
	refused(t, publishError(t, people(29), byClass, standard), "29 of the 30 people", `"patient"`, "(COL=MEAN,DEVIATION) with PublishOptions.Figures", "PublishOptions.Classes")

	figures := map[string]Figure{"AGE": {Mean: 54.321, Deviation: 16}, "seen": {Mean: 19800, Deviation: 200}}
	for lacking, options := range map[string]PublishOptions{
		`give: classes of "class")`:        {Standardize: true, Figures: figures},
		`(still to give: classes`:          {Standardize: true, Figures: figures, Classes: []string{"a"}},
		`give: figures for "seen")`:        {Standardize: true, Figures: map[string]Figure{"age": {}}, Classes: []string{"a", "b"}},
		`give: figures for "age", "seen")`: {Classes: []string{"a", "b"}},
	} {
		refused(t, publishError(t, people(29), byClass, options), lacking)
	}

	hints := Hints{Label: "class", Categories: []string{"ward"}}
	for _, n := range []int{1, 29} {
		for _, standardize := range []bool{true, false} {
			options := PublishOptions{Standardize: standardize, Figures: figures, Classes: []string{"B", "A"}}
			hints.Person = "patient"
			got := mustPublish(t, people(n), hints, options).Schema
			want := &Schema{Label: "class", Classes: []string{"A", "B"}, Person: "patient", Columns: []Column{
				numberColumn("age", 54.321, 16), {Name: "seen", Kind: Date, Mean: 19800, Deviation: 200}, {Name: "ward", Kind: Category},
			}}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("from %d people: got %+v, want %+v", n, got, want)
			}
		}
	}
}

func TestFiguresByHand(t *testing.T) {
	text := cohort(except("0"))
	options := PublishOptions{Standardize: true, Figures: map[string]Figure{"c": {Mean: 0.125, Deviation: 3}}}
	published := mustPublish(t, text, byClass, options)
	sameColumns(t, published.Schema.Columns, numberColumn("c", 0.125, 3), numberColumn("x", 3, 2))
	equal(t, "notes", len(published.Notes), 0)

	options.Standardize = false
	unscaled := mustPublish(t, text, byClass, options).Schema
	sameColumns(t, unscaled.Columns, numberColumn("c", 0.125, 3), Column{Name: "x", Kind: Number, Magnitude: 10})
	equal(t, "no means", unscaled.NoMeans, true)

	for words, figures := range map[string]map[string]Figure{
		`"typo", which is not a number`:  {"typo": {}},
		`"class", which is not a number`: {"class": {}},
		"twice":                          {"x": {}, "X": {}},
		"negative":                       {"x": {Deviation: -1}},
	} {
		refused(t, publishError(t, text, byClass, PublishOptions{Figures: figures}), words)
	}
}

func TestRareClassesAreNotListed(t *testing.T) {
	text := cohort(except("usual", "one", "two", "two", "three", "three", "three"))
	byC := Hints{Label: "c"}
	published := mustPublish(t, text, byC, standard)
	equalAll(t, "classes", published.Schema.Classes, "three", "usual")
	noted(t, published, ": 2; PublishOptions.Classes adds them")

	published = mustPublish(t, text, byC, PublishOptions{Classes: []string{"Two", "absent"}})
	equalAll(t, "with two more", published.Schema.Classes, "absent", "three", "Two", "usual")
	noted(t, published, ": 1; PublishOptions.Classes adds them")

	eachTheirOwn := cohort(func(person, _ int) string { return fmt.Sprint(person) })
	refused(t, publishError(t, eachTheirOwn, byC, standard), "no class", "PublishOptions.Classes")
}

func TestClassesAreSpeltAsMostRowsHaveThem(t *testing.T) {
	text := cohort(except("Low", "LOW.", "high ", "High", "High"))
	equalAll(t, "classes", mustPublish(t, text, Hints{Label: "c"}, standard).Schema.Classes, "High", "Low")
}

func TestLabelSize(t *testing.T) {
	regress := Hints{Label: "c", Regress: true}
	spread := func(person, _ int) string { return fmt.Sprint(-90 - 20*(person%2)) }
	withOutlier := func(person, visit int) string { return except(spread(person, visit), "9e9")(person, visit) }
	equal(t, "size", mustPublish(t, cohort(spread), regress, standard).LabelSize, 128)
	equal(t, "with an outlier", mustPublish(t, cohort(withOutlier), regress, PublishOptions{}).LabelSize, 128)
	equal(t, "of classes", mustPublish(t, cohort(spread), byClass, standard).LabelSize, 0)

	guessed := mustPublish(t, cohort(except("0", "5000")), regress, standard)
	equal(t, "of one person's label", guessed.LabelSize, 1)
	noted(t, guessed, "PublishOptions.Figures")

	options := PublishOptions{Figures: map[string]Figure{"x": {Deviation: 1}}}
	refused(t, publishError(t, "x,c\n1,77\n", regress, options), `figures for "c"`)
	options.Figures["c"] = Figure{Mean: 200, Deviation: 56}
	equal(t, "by hand", mustPublish(t, "x,c\n1,77\n", regress, options).LabelSize, 256)
	options.Classes = []string{"a"}
	refused(t, publishError(t, "x,c\n1,77\n", regress, options), "PublishOptions.Classes applies only")
}

func TestTextThatPeopleDoNotShareIsNoFeature(t *testing.T) {
	byHand := PublishOptions{Figures: map[string]Figure{"x": {Deviation: 1}}, Classes: []string{"a", "b"}}
	for name, text := range map[string]string{
		"one row":           "c,x,class\nAda,1,a\n",
		"five rows":         lines("c,x,class", 5, func(i int) string { return fmt.Sprintf("name%d,1,a", i) }),
		"few values":        cohort(except("", "gout")),
		"one for each":      cohort(func(person, _ int) string { return fmt.Sprint("name", person) }),
		"and two namesakes": cohort(func(person, _ int) string { return fmt.Sprint("name", person%39) }),
	} {
		equal(t, name+", inferred", kinds(mustInfer(t, byClass, sites(text)...).Schema), "c:category x:number")
		published := mustPublish(t, text, byClass, byHand)
		equal(t, name, kinds(published.Schema), "x:number")
		noted(t, published, `"c" is left out`)
		kept := mustPublish(t, text, Hints{Label: "class", Categories: []string{"c"}}, byHand)
		sameColumns(t, kept.Schema.Columns[:1], Column{Name: "c", Kind: Category})
	}
	refused(t, publishError(t, "c,class\nAda,a\n", byClass, PublishOptions{Classes: []string{"a"}}), "no column that can be a feature", "Hints.Categories")
}

func TestOnlyCommonValuesAreListed(t *testing.T) {
	values := func(text string) []string { return mustPublish(t, text, byClass, standard).Schema.Columns[0].Values }
	equalAll(t, "by people", values(cohort(except("Usual", "two", "two", "É", "é", "e\u0301", "NA", "NA", "NA"))), "usual", "é")

	// The late values lie beyond the rows on which kinds are judged, and beyond the first block.
	late := lines("c,class", 49_001, func(int) string { return "zebra,a" }) + strings.Repeat("under,a\n", 499) + strings.Repeat("one in 100,a\n", 500)
	equalAll(t, "by share", values(late), "one in 100", "zebra")

	var commonest []string
	many := lines("c,class", 70*10+64, func(i int) string { return fmt.Sprintf("v%02d,a", 69-i%70) })
	for i := 6; i < 70; i++ {
		commonest = append(commonest, fmt.Sprintf("v%02d", i))
	}
	equalAll(t, "of many", values(many), commonest...)
}

func TestPublishingVectors(t *testing.T) {
	var numbers []float64
	for i := range 40 {
		sign := float64(i%2*2 - 1)
		numbers = append(numbers, 100*sign, 0, 300*sign, 5+200*sign)
	}
	plain := npyOf("<f8", "False", "40, 4", numbers)
	numbers[1] = 7777
	odd := npyOf("<f8", "False", "40, 4", numbers)
	for _, file := range []string{plain, odd} {
		scaled := mustPublish(t, file, Hints{ScaleVectors: true}, standard).Schema
		equalAll(t, "means", scaled.Means, 0, 0, 0, 10)
		equalAll(t, "deviations", scaled.Deviations, 100, 200, 300, 200)
		unscaled := mustPublish(t, file, Hints{ScaleVectors: true}, PublishOptions{}).Schema
		if want := (&Schema{Dimensions: 4, NoMeans: true, Magnitude: 100}); !reflect.DeepEqual(unscaled, want) {
			t.Errorf("got %+v, want %+v", unscaled, want)
		}
	}

	equal(t, "three vectors' magnitude", mustPublish(t, threeVectors, Hints{}, PublishOptions{}).Schema.Magnitude, 0)
	refused(t, publishError(t, threeVectors, Hints{}, standard), `figures for "1", "2"`)
	refused(t, publishError(t, plain, Hints{}, PublishOptions{Figures: map[string]Figure{"2": {}}}), "every dimension")
	same := npyOf("<f8", "False", "40, 1", slices.Repeat([]float64{3}, 40))
	refused(t, publishError(t, same, Hints{}, standard), "no dimension varies")
}

func TestEverySampleNeedsThePerson(t *testing.T) {
	in := mustInfer(t, byClass, sites(cohort(except("1")), "c,x,class\n1,1,a\n")...)
	_, err := Publish(in, standard)
	refused(t, err, `site2.csv has no column "patient"`, "Hints.NoPerson")
}

func TestAColumnWithNoValueInTheSampleIsNotDroppedInSilence(t *testing.T) {
	text := "x,dose,y\n"
	for i := range 40 {
		text += fmt.Sprintf("%d,,%d\n", i%7, i%2)
	}
	if err := publishError(t, text, Hints{Label: "y"}, PublishOptions{}); err == nil || !strings.Contains(err.Error(), `no value in "dose"`) {
		t.Errorf("got %v", err)
	}
	mustPublish(t, text, Hints{Label: "y", Ignore: []string{"dose"}}, PublishOptions{})
}
