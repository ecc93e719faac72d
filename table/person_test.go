package table

import (
	"fmt"
	"strings"
	"testing"
)

// visits returns a table with the given columns, then x and class. cells gives the former for each row.
func visits(columns string, rows int, cells func(i int) string) string {
	return lines(columns+",x,class", rows, func(i int) string { return fmt.Sprintf("%s,%d.5,%c", cells(i), i%17, 'a'+i%2) })
}

func countPeople(b *Batch) int {
	seen := map[uint64]bool{}
	for _, code := range b.People {
		seen[code] = true
	}
	return len(seen)
}

func TestAPersonIsFoundByName(t *testing.T) {
	for _, name := range []string{
		"patient", "patient_id", "PatientID", "patientid", "Patient No.", "Patient #", "subject", "USUBJID", "person", "participant",
		"customer", "client", "member", "user", "userId", "MRN", "ssn", "Individual ID", "id_patient", "hospital_patient_id",
		"NHS number", "patient name", "id",
	} {
		for _, each := range []int{1, 3, 10} {
			for _, form := range []string{"P%d", "%d"} {
				text := visits(name, 40*each, func(i int) string { return fmt.Sprintf(form, 1+i/each) })
				in := mustInfer(t, byClass, sites(text)...)
				what := fmt.Sprintf("%s as %s, %d visits", name, form, each)
				equal(t, what, in.Person, name)
				equal(t, what, kinds(in.Schema), "x:number")
				equal(t, what, countPeople(in.Tables[0]), 40)
				equal(t, what+": the schema's person", in.Schema.Person, "")
			}
		}
	}
}

func TestChoosingThePerson(t *testing.T) {
	patientAndVisit := func(i int) string { return fmt.Sprintf("%d,V%d", i/3, i) }
	twoSerials := func(i int) string { return fmt.Sprintf("A%d,B%d", i, i) }
	counter := func(i int) string { return fmt.Sprint(i) }
	cycle := func(values ...string) func(int) string {
		return func(i int) string { return values[i%len(values)] }
	}
	const unclear = "?"
	for name, c := range map[string]struct {
		columns  string
		rows     int
		cells    func(i int) string
		hints    Hints
		id       string
		want     string
		features string // before x
	}{
		"yes or no":              {columns: "member", cells: cycle("yes", "no"), features: "member:boolean "},
		"0 or 1":                 {columns: "patient", cells: cycle("0", "1"), features: "patient:number "},
		"kinds of customer":      {columns: "customer", cells: cycle("c1", "c2", "c3", "c4"), features: "customer:category "},
		"kinds of patient":       {columns: "patient", cells: cycle("in", "out"), features: "patient:category "},
		"a ward":                 {columns: "ward_id", cells: func(i int) string { return fmt.Sprint(i % 30) }, features: "ward_id:category "},
		"a time":                 {columns: "user", cells: func(i int) string { return fmt.Sprint(i, ".25") }, features: "user:number "},
		"a count":                {columns: "patient_count", cells: func(i int) string { return fmt.Sprint(i % 50) }, features: "patient_count:number "},
		"row numbers":            {columns: "n", cells: counter},
		"pandas' index":          {columns: "Unnamed: 0", cells: counter},
		"row_id":                 {columns: "row_id", cells: counter},
		"lone text":              {columns: "n,code", cells: func(i int) string { return fmt.Sprintf("%d,K%dZ", i, i) }, want: "code"},
		"lone, but ignored":      {columns: "uuid", cells: counter, hints: Hints{Ignore: []string{"uuid"}}},
		"id before text":         {columns: "code,id", cells: twoSerials, want: "id"},
		"two identifiers":        {columns: "visit_id,sample_id", cells: twoSerials, want: unclear},
		"one of them by id":      {columns: "visit_id,sample_id", cells: twoSerials, id: "Sample_ID", want: "sample_id"},
		"patient over visit":     {columns: "patient_id,visit_id", cells: patientAndVisit, want: "patient_id"},
		"patient over Source.ID": {columns: "patient_id,visit_id", cells: patientAndVisit, id: "visit_id", want: "patient_id"},
		"patient as Source.ID":   {columns: "patient_id,visit_id", cells: patientAndVisit, id: "patient_id", want: "patient_id"},
		"ignored patient":        {columns: "patient_id,visit_id", cells: patientAndVisit, hints: Hints{Ignore: []string{"patient_id"}}, want: "patient_id"},
		"hinted":                 {columns: "Who,visit_id", cells: patientAndVisit, hints: Hints{Person: "who"}, want: "Who"},
		"none":                   {columns: "patient_id,visit_id", cells: patientAndVisit, id: "visit_id", hints: Hints{NoPerson: true}, features: "patient_id:category "},
		"kept as a feature":      {columns: "patient_id,visit_id", cells: patientAndVisit, hints: Hints{Categories: []string{"patient_id"}}, want: unclear, features: "patient_id:category "},
		"two that agree":         {columns: "patient,mrn", cells: func(i int) string { return fmt.Sprintf("P%d,%d", i/3, 900+i/3) }, want: "mrn"},
		"two that differ":        {columns: "patient,user_id", cells: func(i int) string { return fmt.Sprintf("P%d,%d", i/3, i%7) }, want: unclear},
		"few subjects":           {columns: "subject", cells: cycle("a", "b", "c", "d", "e", "f"), want: unclear, features: "subject:category "},
		"two patients":           {columns: "patient", cells: cycle("P1", "P2"), want: unclear, features: "patient:category "},
		"long recordings":        {columns: "subject", rows: 60_000, cells: func(i int) string { return fmt.Sprint(1 + i/2000) }, want: "subject"},
	} {
		t.Run(name, func(t *testing.T) {
			source := sites(visits(c.columns, max(c.rows, 1000), c.cells))[0]
			source.ID = c.id
			c.hints.Label = "class"
			in := mustInfer(t, c.hints, source)
			equal(t, "features", kinds(in.Schema), c.features+"x:number")
			equal(t, "rows", in.Tables[0].Rows.Len(), max(c.rows, 1000))
			published, err := Publish(in, PublishOptions{Standardize: true})
			if c.want == unclear {
				refused(t, err, "Hints.Person", "Hints.NoPerson", strings.Split(c.columns, ",")[0])
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			equal(t, "person", in.Person, c.want)
			equal(t, "published", published.Schema.Person, c.want)
			equal(t, "has people", in.Tables[0].People != nil, c.want != "")
		})
	}
}

func TestBadPersonHints(t *testing.T) {
	text := visits("who", 9, func(i int) string { return fmt.Sprint(i / 3) })
	for words, hints := range map[string]Hints{
		`no column "typo"`:       {Person: "typo"},
		"person and the label":   {Person: "CLASS"},
		"person and a feature":   {Person: "who", Numbers: []string{"who"}},
		"either Hints.Person or": {Person: "who", NoPerson: true},
	} {
		hints.Label = "class"
		refused(t, inferError(t, hints, sites(text)...), words)
	}
}

func TestInferSchemaLooksForNoPerson(t *testing.T) {
	text := visits("patient", 90, func(i int) string { return fmt.Sprint("P", i/3) })
	schema, _, err := InferSchema(t.Context(), sites(text)[0], byClass)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "features", kinds(schema), "patient:category x:number")
}

func codesOf(values ...string) []uint64 { return Column{Kind: Category, Values: values}.Codes() }

func TestPeopleOfData(t *testing.T) {
	const text = "who,visit,x,ward,class\n P1,v1,1,icu,a\np2,v2,2,icu,\np1,v3,3,icu,b\nNA,v4,4,icu,a\n7.0,v5,5,icu,a\n"
	people := func(person, id string) []uint64 {
		schema := testSchema()
		schema.Person = person
		source := sites(text)[0]
		source.ID = id
		batch, _, err := Load(t.Context(), source, schema)
		if err != nil {
			t.Fatal(err)
		}
		return batch.People
	}
	equalAll(t, "by person", people("WHO", "visit"), codesOf("p1", "p1", "", "7")...)
	equalAll(t, "by both", people("who", "who"), codesOf("p1", "p1", "", "7")...)
	equalAll(t, "by ID", people("", "visit"), codesOf("v1", "v3", "v4", "v5")...)
	equal(t, "by neither", people("", "") == nil, true)

	schema := testSchema()
	schema.Person = "patient"
	_, _, err := Load(t.Context(), sites(text)[0], schema)
	refused(t, err, `site1.csv has no column "patient"`, "whose each row is")
	queries, err := readQueries(t, sites(text)[0], schema)
	if err != nil || queries.People != nil {
		t.Errorf("queries: %+v, %v", queries, err)
	}
}

func TestPeopleOfVectors(t *testing.T) {
	dir := t.TempDir()
	source := save(t, dir, "base.npy", threeVectors)
	save(t, dir, "base.labels.csv", "patient_id,class\n7,a\n8,b\n7,a\n")
	in := mustInfer(t, byClass, source)
	equal(t, "person", in.Person, "patient_id")
	equalAll(t, "inferred", in.Tables[0].People, codesOf("7", "8", "7")...)
	equalAll(t, "vectors", numbersOf(in.Tables[0]), 1, 2, 3, 4, 5, 200)

	in.Schema.Person = in.Person
	for _, source := range []Source{source, sites("a,patient_id,b,class\n1,7,2,a\n3,8,4,b\n5,7,200,a\n")[0]} {
		batch, _, err := Load(t.Context(), source, in.Schema)
		if err != nil {
			t.Fatal(err)
		}
		equalAll(t, "loaded", batch.People, codesOf("7", "8", "7")...)
		equalAll(t, "their vectors", numbersOf(batch), 1, 2, 3, 4, 5, 200)
	}

	save(t, dir, "other.labels.txt", "a\nb\na\n")
	_, _, err := Load(t.Context(), save(t, dir, "other.npy", threeVectors), in.Schema)
	refused(t, err, `no column "patient_id"`, "base.labels.csv")
}
