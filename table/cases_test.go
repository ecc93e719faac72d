package table

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestInferReadsSites(t *testing.T) {
	var sources []Source
	for i, text := range []string{"\ufeffage;ward;class\r\n70,5;icu;old\r\n\r\n;ICU;Old\r\n", "Class,age,ward\nyoung,20.5,day\n", "age,ward,class\n"} {
		path := filepath.Join(t.TempDir(), fmt.Sprint(i, ".csv"))
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		sources = append(sources, Source{Path: path})
	}
	in, err := Infer(t.Context(), sources, Hints{Label: "class"})
	if err != nil {
		t.Fatal(err)
	}
	if want := []Column{{"age", Number, 45.5, 25}, {Name: "ward", Kind: Category}}; !slices.Equal(in.Schema.Columns, want) {
		t.Errorf("columns %v, want %v", in.Schema.Columns, want)
	}
	b, err := in.Schema.Encode("q", []string{"ward", "age"}, [][]string{{"icu", "3"}})
	if err != nil || b.Rows.Len() != 1 || in.Tables[0].Rows.Len() != 2 {
		t.Fatal(b, err)
	}
}
