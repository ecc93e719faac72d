package images

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hushknn/hushknn/table/internal/format"
)

// Whatever labels.csv holds, each image has one row, with its name and a cell for each column.
func FuzzLabels(f *testing.F) {
	for _, text := range []string{
		"file,label\nb.png,dog\na.png,cat\n", "a.png;cat\n.\\y\\B.PNG;dog\n", "id,patient_id,file,Label\na,1,x,cat\nb,2,y,dog\n", "file,mrn\nx/a,1\n",
	} {
		f.Add([]byte(text), "", "", false)
		f.Add([]byte(text), "label", "patient_id", true)
	}
	names := []string{"x/a.png", "y/b.png", "y/c.png", "z/c.png"}
	folder := &Folder{Paths: names, names: names, labelsPath: filepath.Join(f.TempDir(), labelsFile)}
	f.Fuzz(func(t *testing.T, data []byte, label, person string, allColumns bool) {
		if err := os.WriteFile(folder.labelsPath, data, 0o600); err != nil {
			t.Fatal(err)
		}
		want := format.Want{Label: label, Person: person, FindPerson: person == "", AllColumns: allColumns}
		listing, err := folder.Label(format.Request{Want: want})
		if err != nil {
			return
		}
		rows, err := listing.List().Take(len(names) + 1)
		if err != nil || len(rows) != len(names) {
			t.Fatalf("got %d rows, %v", len(rows), err)
		}
		header := listing.Describe().Header
		for i, r := range rows {
			if len(r.Cells) != len(header) || r.Cells[0] != names[i] {
				t.Fatalf("under %q, image %s has the cells %q", header, names[i], r.Cells)
			}
		}
	})
}
