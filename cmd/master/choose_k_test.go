package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// chosenK cross-validates one site's rows.
func chosenK(t *testing.T, rows, flags string) (chosen scoredK) {
	t.Helper()
	dir := t.TempDir()
	site := filepath.Join(dir, "site.csv")
	scores := filepath.Join(dir, "scores.json")
	if err := os.WriteFile(site, []byte(rows), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := simulateCommand()
	cmd.SetArgs(append(strings.Fields(flags), "--site", site, "--label", "sick", "--scores", scores))
	cmd.SetOut(io.Discard)
	cmd.SetErr(t.Output())
	if err := cmd.ExecuteContext(t.Context()); err != nil {
		t.Fatal(err)
	}
	readJSON(t, scores, &chosen)
	return chosen
}

func TestFoldsKeepAPersonsRowsTogether(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rows := "patient,x,y,sick\n"
	for patient := range 200 { // whose label has nothing to do with the rest
		x := random.NormFloat64()
		y := random.NormFloat64()
		for visit := range 3 {
			rows += fmt.Sprintf("P%d,%.5f,%.5f,%t\n", patient, x+float64(visit)/1e4, y, patient%2 == 0)
		}
	}
	if got := chosenK(t, rows, "-k 1").Accuracy; got > 0.6 {
		t.Errorf("chance scores %.2f", got)
	}
	if got := chosenK(t, rows, "-k 1 --no-person --ignore patient").Accuracy; got < 0.99 {
		t.Errorf("with each row a person, the score is %.2f, so the rows do not test this", got)
	}
}

func TestTheDefaultScoreDoesNotGiveUpOnARareClass(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rows := "x,y,sick\n"
	for i := range 1250 {
		sick := i < 30
		shift := map[bool]float64{true: 1.2}[sick]
		rows += fmt.Sprintf("%.4f,%.4f,%t\n", random.NormFloat64()+shift, random.NormFloat64(), sick)
	}
	if chosen := chosenK(t, rows, "-k 1,45"); chosen.K != 1 || chosen.Classes[1].Recall == 0 {
		t.Errorf("by default k = %d, with the classes %+v", chosen.K, chosen.Classes)
	}
	for _, score := range []string{"accuracy", "AUC", "average-precision"} {
		if chosen := chosenK(t, rows, "-k 1,45 --score "+score); chosen.K != 45 {
			t.Errorf("by %s k = %d", score, chosen.K)
		}
	}
}
