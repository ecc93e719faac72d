package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// simulate runs the command on files with these contents.
func simulate(t *testing.T, sites []string, queries, flags string) (stdout string, err error) {
	t.Helper()
	dir := t.TempDir()
	args := strings.Fields(flags)
	save := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for i, text := range sites {
		args = append(args, "--site", save(fmt.Sprintf("site%d.csv", i+1), text))
	}
	var out bytes.Buffer
	cmd := simulateCommand()
	cmd.SilenceUsage = true
	cmd.SetArgs(append(args, save("queries.csv", queries)))
	cmd.SetOut(&out)
	cmd.SetErr(t.Output())
	err = cmd.ExecuteContext(t.Context())
	return out.String(), err
}

// In these tables a slash ends a line, and a bar starts the next site's file.
func TestSmallFederations(t *testing.T) {
	const all, pooled = "dmin topk blind", "topk blind"
	for _, c := range []struct {
		name, protocols, flags, sites, queries string
		want, refusal                          string
	}{
		{"equal distances go to the earlier site", all, "--scale none -k 1", "x,class/4,well|x,class/6,sick", "x/5", "well", ""},
		{"also when scaled", all, "-k 1", "x,class/4,well/-3,sick|x,class/6,sick", "x/5", "well", ""},
		{"a tied vote goes to the first class", pooled, "--scale none -k 2", "x,class/1,well|x,class/3,sick", "x/0", "sick", ""},
		{"numeric classes sort by value", pooled, "-k 2", "x,class/1,10|x,class/3,9", "x/0", "9", ""},
		{"large offsets keep small differences", all, "--scale none -k 1", "x,class/1700000000,far|x,class/1700000004,near", "x/1700000003", "near", ""},
		{"padding never votes", pooled, "--scale none -k 3", "x,class/1,a|x,class/2,b/3,b/9,a|x,class", "x/0", "b", ""},
		{"k above all the rows", all, "-k 5", "x,class/1,a|x,class/2,b", "x/0", "", "5"},
		{"infinity", pooled, "-k 1", "dose,class/1,a/2,a/Inf,b|dose,class/5,b", "dose/1", "", "site1.csv 4 dose"},
		{"a distance that overflows", pooled, "--scale none -k 1", "dose,class/3e200,a|dose,class/1e200,b", "dose/0", "", "dose"},
		{"a bad cell in the queries", pooled, "-k 1", "dose,class/1,a|dose,class/2,b", "dose/1/2/lots", "", "queries.csv 4 dose lots"},
		{"a constant column has no effect", pooled, "-k 1", "c,x,class/0.1,0,a/0.1,10,b|c,x,class/0.1,20,c", "c,x/0.2,19", "c", ""},
		{"every site scales alike", pooled, "-k 1", "x,class/0,a/2,a|x,class/10,b/110,b", "x/3", "a", ""},
		{"categories agree across sites", pooled, "-k 1", "ward,class/icu,high/day,low|ward,class/day,low/icu,high/er,mid", "ward/icu/er", "high/mid", ""},
		{"an unseen category matches no row", pooled, "--scale none -k 1", "blood,x,class/A,0,p|blood,x,class/B,0.5,q", "blood,x/AB,0.4/A,0.4", "q/p", ""},
		{"columns match by name", pooled, "--scale none -k 1", "age,bmi,class/55,25,a|Class,BMI, Age/b,22,60", "bmi,age/22,60", "b", ""},
		{"a missing column", pooled, "-k 1", "age,bmi,class/55,25,a|age,bmi,class/60,22,b", "age/60", "", "bmi"},
		{"one label in three spellings", pooled, "--scale none -k 5", `x,class/1,Yes/4,No/5,No|x,class/2,yes|x,class/3,"Yes "`, "x/0", "Yes", ""},
		{"None is a label", pooled, "-k 3", "x,class/1,None/2,None|x,class/3,Severe", "x/0", "None", ""},
		{"a spreadsheet's export", pooled, "-k 1", "\uFEFFage;class\r/70,5;old\r/\r|age,class/20.5,young", "age/68/21", "old/young", ""},
		{"neighbours vote, not sites", all, "-k 3", "x,class/1,a/2,a/3,a|x,class/50,b/51,b/52,b|x,class/60,b/61,b/62,b", "x/0", "a", ""},
		{"d_min is the majority class's", "dmin", "--scale none -k 3", "x,class/1,a/5,b/6,b|x,class/3,c/4,c/9,c", "x/0", "c", ""},
		{"an exact match outweighs all", "topk", "--scale none -k 3 --weights distance", "x,class/0,x|x,class/0.000001,y/-0.000001,y", "x/0", "x", ""},
		{"a class is no formula", pooled, "-k 1", "x,class/0,=1+1|x,class/9,-2", "x/0/9", "'=1+1/-2", ""},
		{"a large mean stays a plain number", pooled, "-k 2 --regress", "x,class/0,-25000000|x,class/1,-25000001", "x/0", "-25000000.5", ""},
		{"weights under blind", "blind dmin", "-k 1 --weights distance", "x,class/0,a", "x/0", "", "topk"},
		{"means under dmin", "dmin", "-k 1 --regress", "x,class/0,1", "x/0", "", "blind topk"},
	} {
		lines := func(text string) string { return strings.ReplaceAll(text, "/", "\n") + "\n" }
		var sites []string
		for site := range strings.SplitSeq(c.sites, "|") {
			sites = append(sites, lines(site))
		}
		for p := range strings.FieldsSeq(c.protocols) {
			t.Run(c.name+" "+p, func(t *testing.T) {
				got, err := simulate(t, sites, lines(c.queries), c.flags+" --label class --protocol "+p)
				if c.refusal == "" && (err != nil || got != lines("prediction/"+c.want)) {
					t.Errorf("got %q, %v; want %q", got, err, c.want)
				}
				for word := range strings.FieldsSeq(c.refusal) {
					if err == nil || got != "" || !strings.Contains(err.Error(), word) {
						t.Errorf("got %q, %v; want an error that says %q", got, err, word)
					}
				}
			})
		}
	}
}
