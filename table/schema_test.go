package table

import (
	"math"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/table/internal/cell"
)

func TestValidate(t *testing.T) {
	for word, spoil := range map[string]func(*Schema){
		"either columns or dimensions": func(s *Schema) { s.Dimensions = 3 },
		"named twice":                  func(s *Schema) { s.Columns[1].Name = " class" },
		"has no name":                  func(s *Schema) { s.Columns[1].Name = " " },
		`kind "text"`:                  func(s *Schema) { s.Columns[1].Kind = "text" },
		"out of range":                 func(s *Schema) { s.Columns[0].Deviation = -1 },
		"mean or deviation":            func(s *Schema) { s.Columns[0].Mean = math.NaN() },
		"the same label":               func(s *Schema) { s.Classes = []string{"1", "1.0"} },
		"between 1 and":                func(s *Schema) { s.Classes = nil },
		"has no classes":               func(s *Schema) { s.Regress = true },
		"needs a label":                func(s *Schema) { s.Label = "" },
		"person and the label":         func(s *Schema) { s.Person = "class" },
		"person and a feature":         func(s *Schema) { s.Person = "ward" },
		"column has no name":           func(s *Schema) { s.Person = " " },
		"magnitude out of range":       func(s *Schema) { s.Columns[0].Magnitude = -1 },
		"magnitude is out of range":    func(s *Schema) { s.Magnitude = math.NaN() },
		"not one for all":              func(s *Schema) { s.Magnitude = 10 },
		"has no magnitude":             func(s *Schema) { s.Columns[1].Magnitude = 10 },
		"category, so it has no mean":  func(s *Schema) { s.Columns[1].Mean = 2 },
		"has no mean or deviation":     func(s *Schema) { s.Columns[1].Deviation = 2 },
		"boolean, so it has no mean":   func(s *Schema) { s.Columns[1] = Column{Name: "smoker", Kind: Boolean, Deviation: 2} },
		"no list of values":            func(s *Schema) { s.Columns[0].Values = []string{"1"} },
		"lists a missing value":        func(s *Schema) { s.Columns[1].Values = []string{"icu", "NA"} },
		"one value for each":           func(s *Schema) { s.Means = []float64{1} },
	} {
		schema := testSchema()
		if err := schema.Validate(); err != nil {
			t.Fatal(err)
		}
		spoil(schema)
		refused(t, schema.Validate(), word)
	}
}

func TestWithClasses(t *testing.T) {
	narrow := testSchema()
	wide := narrow.WithClasses([]string{"B", "aa"})
	equalAll(t, "classes", wide.Classes, "a", "aa", "b")
	equalAll(t, "the original's", narrow.Classes, "a", "b")
	index, _ := wide.Class(" B")
	equal(t, "index", index, 2)
}

// Vaults store category codes. These are XXH64's published values for "a" and "abc".
func TestCategoryCodesNeverChange(t *testing.T) {
	equal(t, "A", cell.Code(" A ", cell.Category), 0xd24ec4f1a98c6e5b)
	equal(t, "wide abc", cell.Code("ＡＢＣ", cell.Category), 0x44bc2cf5ad770999)
	equal(t, "7.0", cell.Code("7.0", cell.Category), cell.Code("7", cell.Category))
	equal(t, "yes", cell.Code("Yes", cell.Boolean), cell.Code("true", cell.Category))
	equal(t, "missing", cell.Code("N/A", cell.Category), 0)
}

func TestWriter(t *testing.T) {
	var out strings.Builder
	w := NewWriter(&out)
	for _, cells := range [][]string{
		{"=1+1", "@SUM(A1)", "+A1", "-2+3", " =1", "\tx", "＝1", "-inf"},
		{"-1.5", "+2e3", "-0,5", "<=50K", "-", "a,b", "é"},
		{""},
	} {
		if err := w.Write(cells); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	equal(t, "CSV", out.String(), "'=1+1,'@SUM(A1),'+A1,'-2+3,' =1,'\tx,'＝1,'-inf\n-1.5,+2e3,\"-0,5\",<=50K,-,\"a,b\",é\n\"\"\n")
}
