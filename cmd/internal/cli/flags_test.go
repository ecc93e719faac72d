package cli

import (
	"maps"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/hushknn/hushknn/table"
)

func parseFigures(texts ...string) (map[string]table.Figure, error) {
	flags := pflag.NewFlagSet("init", pflag.ContinueOnError)
	figures := FiguresFlag(flags)
	var args []string
	for _, text := range texts {
		args = append(args, "--figures", text)
	}
	return figures, flags.Parse(args)
}

func TestFiguresFlag(t *testing.T) {
	got, err := parseFigures("age=54,12.5", " a=b, c = -1e3 , 0", "seen=1970-01-11,200", "born=Jan 3, 1970,7")
	want := map[string]table.Figure{
		"age": {Mean: 54, Deviation: 12.5}, "a=b, c": {Mean: -1000}, "seen": {Mean: 10, Deviation: 200}, "born": {Mean: 2, Deviation: 7},
	}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for text, want := range map[string]string{
		"age":            "COL=MEAN,DEVIATION",
		"=1,2":           "COL=MEAN,DEVIATION",
		"age=54":         "with a comma",
		"age=1,500,20":   `the mean "1,500"`,
		"age=,1":         `the mean ""`,
		"age=NaN,1":      `the mean "NaN"`,
		"x=01/02/2024,1": "a date like",
		"age=54,3 days":  "in days",
		"age=54,-1":      "negative",
		"age=1e999,1":    "in size",
		"first=1,2":      "given twice",
	} {
		if _, err := parseFigures("first=0,1", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error is %v, want %q", text, err, want)
		}
	}
}

func TestOnlyPersonFlagAddsThePerson(t *testing.T) {
	flags := pflag.NewFlagSet("init", pflag.ContinueOnError)
	hints := HintFlags(flags)
	if flags.Lookup("person") != nil {
		t.Error("HintFlags adds --person")
	}
	PersonFlag(flags, hints)
	err := flags.Parse([]string{"--person", "who", "--no-person"})
	if err != nil || hints.Person != "who" || !hints.NoPerson {
		t.Errorf("got %+v, %v", hints, err)
	}
}
