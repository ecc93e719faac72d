package vault

import (
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/table"
)

func namedVault(t *testing.T) *Vault {
	return build(t, newConfig(t), text("x,who\n1,Annabel\n2,Boris\n3,\n4,Cyril\n"), Options{Hints: table.Hints{Label: "who"}})
}

// wantLabels checks the labels of all the rows in the order of x, and that the store no longer has a name.
func wantLabels(t *testing.T, v *Vault, erased string, want ...string) {
	t.Helper()
	found, err := v.Search(t.Context(), queriesOf(t, v, "x\n0\n"), SearchOptions{K: 9})
	check(t, err)
	var got []string
	for _, m := range found[0] {
		got = append(got, m.Label)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the labels %q, want %q", got, want)
	}
	if strings.Contains(storedText(t, v, objectsNow(t, v)), erased) {
		t.Errorf("the store still has %s", erased)
	}
}

func TestACompactionErasesTheClassesOfDeletedRows(t *testing.T) {
	v := namedVault(t)
	check(t, v.Delete(t.Context(), []string{"0"}))
	compact(t, v)
	wantLabels(t, v, "Annabel", "Boris", "", "Cyril")

	check(t, v.Delete(t.Context(), []string{"1", "3"}))
	compact(t, v)
	wantLabels(t, v, "Boris", "")
	add(t, v, text("x,who\n5,Dora\n"))
	compact(t, v)
	wantLabels(t, v, "Cyril", "", "Dora")
	if got := v.Schema().Classes; !slices.Equal(got, []string{"Dora"}) {
		t.Errorf("got the classes %q", got)
	}
}

// An addition that activates a column drops the deleted rows itself, and leaves a compaction nothing to merge.
func TestACompactionErasesAClassWhoseRowsHaveGoneAlready(t *testing.T) {
	v := build(t, newConfig(t), text("x,dose,who\n1,5,Annabel\n2,5,Boris\n"), Options{Hints: table.Hints{Label: "who"}})
	check(t, v.Delete(t.Context(), []string{"0"}))
	add(t, v, text("x,dose,who\n3,9,Boris\n"))
	compact(t, v)
	if got := v.Schema().Classes; !slices.Equal(got, []string{"Boris"}) {
		t.Errorf("got the classes %q", got)
	}
}

func TestLabelsStayRightWhenAnAdditionMeetsTheErasureOfAClass(t *testing.T) {
	compaction := func(v *Vault) { compact(t, v) }
	addition := func(v *Vault) { add(t, v, text("x,who\n5,Cyril\n6,Dora\n")) }
	for _, writes := range [][2]func(*Vault){{compaction, addition}, {addition, compaction}} {
		v := namedVault(t)
		check(t, v.Delete(t.Context(), []string{"0"}))
		overtake(t, v, writes[0])
		writes[1](v)
		wantLabels(t, v, "Annabel", "Boris", "", "Cyril", "Cyril", "Dora")
	}
}

func TestAnOvertakenAdditionDoesNotBringAnErasedClassBack(t *testing.T) {
	v := namedVault(t)
	check(t, v.Delete(t.Context(), []string{"3"}))
	overtake(t, v, func(rival *Vault) { compact(t, rival) })
	add(t, v, text("x,who\n5,Boris\n"))
	wantLabels(t, v, "Cyril", "Annabel", "Boris", "", "Boris")
}
