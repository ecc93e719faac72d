package table_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/table"
)

func inferFolder(t *testing.T, root string, hints table.Hints) *table.Inference {
	t.Helper()
	in, err := table.Infer(t.Context(), []table.Source{{Path: root}}, hints)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestPeopleOfImages(t *testing.T) {
	images := []string{"ill/a.png", "ill/b.png", "well/c.png"}
	for name, c := range map[string]struct {
		csv, hint, person string
		people            []string
	}{
		"beside the label": {csv: "file,patient_id,finding\nc.png,2,well\na.png,1,ill\nb.png,1,ill", person: "patient_id", people: []string{"1", "1", "2"}},
		"with sub-folders": {csv: "file,patient_id\na.png,1\nb.png,1", person: "patient_id", people: []string{"1", "1", ""}},
		"hinted":           {csv: "who,file\nx,a.png\ny,b.png\nx,c.png", hint: "who", person: "who", people: []string{"x", "y", "x"}},
		"named after them": {csv: "mrn,label\na,ill\nb,ill\nc,well", person: "mrn", people: []string{"a", "b", "c"}},
		"only the files":   {csv: "image_id,label\na,ill\nb,ill\nc,well"},
	} {
		t.Run(name, func(t *testing.T) {
			root := imageFolder(t, append(images, "labels.csv="+c.csv)...)
			in := inferFolder(t, root, table.Hints{Person: c.hint})
			in.Schema.Person = in.Person
			loaded, _, err := table.Load(t.Context(), table.Source{Path: root}, in.Schema)
			if err != nil {
				t.Fatal(err)
			}
			if in.Person != c.person || !slices.Equal(in.Schema.Classes, []string{"ill", "well"}) {
				t.Errorf("person %q and classes %q", in.Person, in.Schema.Classes)
			}
			want := table.Column{Kind: table.Category, Values: c.people}.Codes()
			for _, batch := range []*table.Batch{in.Tables[0], loaded} {
				if !slices.Equal(batch.People, want) || !slices.Equal(batch.Labels, []float64{0, 0, 1}) || !slices.Equal(batch.IDs, images) {
					t.Errorf("people %v, labels %v and IDs %q", batch.People, batch.Labels, batch.IDs)
				}
			}
		})
	}
}

func TestImagesOfDataNeedTheirPerson(t *testing.T) {
	plain := imageFolder(t, "ill/a.png")
	schema := inferFolder(t, plain, table.Hints{}).Schema
	schema.Person = "patient"
	for root, want := range map[string]string{
		plain: "add it to labels.csv",
		imageFolder(t, "a.png", "labels.csv=file,patient,label\na.png,1,ill\na.png,2,ill"): "listed twice",
	} {
		_, _, err := table.Load(t.Context(), table.Source{Path: root}, schema)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error is %v, want %q", err, want)
		}
	}
	if _, _, err := table.Load(t.Context(), table.Source{Path: imageFolder(t, ".keep=")}, schema); err != nil {
		t.Errorf("a site with no rows: %v", err)
	}
	queries, err := table.Open(t.Context(), table.Source{Path: plain}, schema, table.Queries)
	if err != nil {
		t.Fatalf("queries: %v", err)
	}
	queries.Close()
}

func TestAPinIsFittedOnOneImageOfEachPerson(t *testing.T) {
	var files []string
	csv := "labels.csv=file,patient_id,label\n"
	for c := 'a'; c <= 'u'; c++ {
		files = append(files, fmt.Sprintf("%c.png", c))
		csv += fmt.Sprintf("%c.png,%c,ill\n", c, c)
	}
	hints := table.Hints{Features: "xray,hybrid"}
	want := inferFolder(t, imageFolder(t, append(files, csv)...), hints).Schema.Images

	for c := 'v'; c <= 'z'; c++ {
		files = append(files, fmt.Sprintf("%c.png", c))
		csv += fmt.Sprintf("%c.png,a,ill\n", c)
	}
	root := imageFolder(t, append(files, csv)...)
	in := inferFolder(t, root, hints)
	if *in.Schema.Images != *want {
		t.Error("one person's further images changed the pin")
	}
	hints.NoPerson = true
	if *inferFolder(t, root, hints).Schema.Images == *want {
		t.Error("other people's images did not change the pin")
	}

	_, err := table.Publish(in, table.PublishOptions{Classes: []string{"ill"}})
	if err == nil || !strings.Contains(err.Error(), "21 of the 30 people") {
		t.Errorf("a model from 21 people: %v", err)
	}
}
