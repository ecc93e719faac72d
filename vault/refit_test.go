package vault

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

func add(t *testing.T, v *Vault, source table.Source) (notes string) {
	t.Helper()
	receipt, err := v.Add(t.Context(), source)
	check(t, err)
	return strings.Join(receipt.Notes, "\n")
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("got %q, want it to have %q", text, word)
		}
	}
}

func wantFigures(t *testing.T, v *Vault, means, deviations []float64) {
	t.Helper()
	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }
	gotMeans, gotDeviations := v.Schema().Scaling()
	if !slices.EqualFunc(gotMeans, means, near) || !slices.EqualFunc(gotDeviations, deviations, near) {
		t.Errorf("got means %v and deviations %v, want %v and %v", gotMeans, gotDeviations, means, deviations)
	}
}

// wantWhole checks that a table's blocks hold what its cells say under the current schema, and nothing is left over.
func wantWhole(t *testing.T, v *Vault) {
	t.Helper()
	ctx := t.Context()
	x, err := v.export(ctx)
	check(t, err)
	defer x.close()
	stored, err := x.rows.All(ctx)
	check(t, err)
	source := text(exported(t, v))
	source.NoHeader = x.settings.NoHeader
	r, err := table.Open(ctx, source, v.Schema(), table.Kept)
	check(t, err)
	defer r.Close()
	want, err := r.Read(math.MaxInt32)
	check(t, err)
	if !sameBatch(&table.Batch{Rows: stored.InOrder().Rows}, &table.Batch{Rows: want.Rows}) {
		t.Error("the blocks and the cells differ")
	}
	if found, err := v.Verify(ctx); err != nil || found.Unneeded > 0 {
		t.Errorf("got %+v, %v", found, err)
	}
}

// doses returns rows whose class follows their dose alone. If fixed is not "vary", it is every row's dose.
func doses(seed uint64, rows int, fixed string) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var csv strings.Builder
	csv.WriteString("noise,dose,class\n")
	for range rows {
		dose := 1000 * random.Float64()
		cell := fmt.Sprint(dose)
		if fixed != "vary" {
			dose = 0
			cell = fixed
		}
		fmt.Fprintf(&csv, "%v,%s,%v\n", random.NormFloat64(), cell, dose > 500)
	}
	return csv.String()
}

func TestAnInactiveColumnCountsOnceItVaries(t *testing.T) {
	for _, c := range []struct {
		fixed   string
		options Options
	}{
		{fixed: "0"},
		{fixed: "0", options: Options{LSH: &LSH{}}},
		{fixed: ""},
		{fixed: "", options: Options{Hints: table.Hints{Numbers: []string{"dose"}}}},
		{fixed: "", options: Options{Scaling: "none"}},
	} {
		config := newConfig(t)
		c.options.Hints.Label = "class"
		v := build(t, config, text(doses(1, 100, c.fixed)), c.options)
		noise := v.Schema().Columns[0]
		wantWords(t, add(t, v, text(doses(2, 6000, "vary"))), `column "dose"`, "counts in distances")
		if info := v.Info(); info.Version != 2 || v.current.Load().segments[0].plan == nil ||
			!reflect.DeepEqual(v.Schema().Columns[0], noise) {
			t.Errorf("%+v: got %+v and %+v", c, info, v.Schema())
		}
		wantWhole(t, v)

		reader := open(t, stranger(t, config))
		queries := doses(3, 500, "vary")
		answers, err := reader.Classify(t.Context(), queriesOf(t, reader, queries), ClassifyOptions{SearchOptions: SearchOptions{K: 3}})
		check(t, err)
		right := 0
		for i, line := range strings.Fields(queries)[1:] {
			if strings.HasSuffix(line, answers[i]) {
				right++
			}
		}
		if right < 485 {
			t.Errorf("%+v: %d of 500 are right", c, right)
		}
		if notes := add(t, v, text(doses(4, 10, "vary"))); notes != "" || v.Info().Segments != 2 {
			t.Errorf("%+v: a later addition gave %q and %+v", c, notes, v.Info())
		}
	}
}

func TestAnActivatedColumnsFiguresComeFromTheLiveValues(t *testing.T) {
	v := build(t, newConfig(t), text("x,dose\n1,5\n3,\n1,5\n3,5\n"), Options{})
	if notes := add(t, v, text("x,dose\n100,5\n100,\n")); notes != "" || v.Info().Segments != 2 {
		t.Errorf("the same constant gave %q and %+v", notes, v.Info())
	}
	check(t, v.Delete(t.Context(), []string{"0", "3"}))
	add(t, v, text("x,dose\n7,9\n7,9\n")) // constant in itself, but another constant
	wantFigures(t, v, []float64{2, 7}, []float64{1, 2})
	wantWhole(t, v)
	found, err := v.Search(t.Context(), queriesOf(t, v, "x,dose\n3,7\n"), SearchOptions{K: 1})
	if err != nil || found[0][0] != (Match{ID: "1", Serial: 1}) {
		t.Errorf("the row with a gap is %v, %v", found, err)
	}
}

func TestAnEmptyColumnGetsTheKindThatABuildWouldGive(t *testing.T) {
	const header = "ward,when,x,flag,town,size,notes,hidden,never"
	hints := table.Hints{Ignore: []string{"hidden"}}
	v := build(t, newConfig(t), text(header+"\nA,,1.5,,,,,,\nB,NA,2.5,,,,,,\n"), Options{Hints: hints})
	more := strings.ReplaceAll(header, ",", ";") + ";extra\nA;1970-01-02;1,5;yes;Oslo;0,5;a, b;1;;1\nB;1970-01-04;2,5;no;Lima;1,5;c;2;;2\n"
	wantWords(t, add(t, v, text(more)), `"when"`, `"notes" is left out`)
	var got []string
	for _, column := range v.Schema().Columns {
		got = append(got, column.Name+" "+string(column.Kind))
	}
	if want := []string{"ward category", "x number", "when date", "flag boolean", "town category", "size number"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	wantFigures(t, v, []float64{2, 2, 1}, []float64{0.5, 1, 0.5})
	wantWhole(t, v)
}

func TestAnEmptyColumnIsActivatedWithoutAHeader(t *testing.T) {
	bare := func(csv string) table.Source {
		source := text(csv)
		source.NoHeader = true
		return source
	}
	v := build(t, newConfig(t), bare("1.5,,a\n2.5,,b\n"), Options{})
	add(t, v, bare("1.5,2,a\n2.5,4,b\n"))
	wantFigures(t, v, []float64{2, 3}, []float64{0.5, 1})
	wantWhole(t, v)
}

func TestAnUnreadableNewColumnIsRefused(t *testing.T) {
	v := build(t, newConfig(t), text("x,late\n1,\n2,\n"), Options{})
	before := v.Version()
	_, err := v.Add(t.Context(), text("x,late\n1,1\n2,2\n3,3\n4,oops\n"))
	wantWords(t, fmt.Sprint(err), "nothing was added", `"late"`, "oops")
	if v.Version() != before {
		t.Error("the vault changed")
	}
}

func TestABuildCountsAColumnThatVariesOnlyInUnlabelledRows(t *testing.T) {
	v := build(t, newConfig(t), text("x,dose,class\n1,5,a\n3,5,b\n2,9,\n2,9,\n"), Options{Hints: table.Hints{Label: "class"}})
	wantFigures(t, v, []float64{2, 7}, []float64{1, 2})
	wantWhole(t, v)
}

func TestAConstantDimensionCountsOnceItVaries(t *testing.T) {
	values := vectors(1, 4, 1)
	for i := range 4 {
		values[i*dimensions] = float32(5 + 4*(i/2))
	}
	v := build(t, newConfig(t), vectorFile(t, values[:2*dimensions]), Options{Scaling: "standard"})
	means := slices.Clone(v.Schema().Means)
	deviations := slices.Clone(v.Schema().Deviations)
	wantWords(t, add(t, v, vectorFile(t, values[2*dimensions:])), "1 of the dimensions")
	means[0] = 7
	deviations[0] = 2
	wantFigures(t, v, means, deviations)

	query := slices.Clone(values[:dimensions])
	query[0] = 6
	found, err := v.Search(t.Context(), knn.RowsOf(dimensions, query), SearchOptions{K: 1})
	if err != nil || found[0][0] != (Match{ID: "0", Distance: 0.5}) {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestWritersActivateColumnsSideBySide(t *testing.T) {
	config := newConfig(t)
	v := build(t, config, withID(text("id,x,a,b,c\nfirst,1,0,0,\nsecond,2,0,0,\n"), "id"), Options{})
	var group sync.WaitGroup
	for _, row := range []string{"p,1,1,0,", "q,1,0,1,", "r,1,0,0,1\ns,1,0,0,3", "t,1,0,0,", ""} {
		writer := open(t, stranger(t, config))
		group.Go(func() {
			var err error
			if row == "" {
				err = writer.Delete(t.Context(), []string{"first"})
			} else {
				_, err = writer.Add(t.Context(), text("id,x,a,b,c\n"+row+"\n"))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	_, err := v.Compact(t.Context())
	check(t, err)
	if _, deviations := v.Schema().Scaling(); len(deviations) != 4 || slices.Contains(deviations, 0) || v.Info().Rows != 6 {
		t.Errorf("got deviations %v for %d rows", deviations, v.Info().Rows)
	}
	wantWhole(t, v)
}

func doubtOf(t *testing.T, v *Vault) string {
	t.Helper()
	doubt, err := v.Doubt(t.Context())
	check(t, err)
	return doubt
}

// The first release built idle-table with a constant dose, an empty late and --ignore secret. It then added rows that
// vary in all three and bring the column extra, and deleted Di.
func TestAnyWriteMendsATableOfTheFirstRelease(t *testing.T) {
	ctx := t.Context()
	for name, write := range map[string]func(*Vault) error{
		"compact": func(v *Vault) error {
			_, err := v.Compact(ctx)
			return err
		},
		"add": func(v *Vault) error {
			_, err := v.Add(ctx, text("name,x,dose,late,class\nHal,1,5,,a\n"))
			return err
		},
		"delete": func(v *Vault) error { return v.Delete(ctx, []string{"Gus"}) },
	} {
		v := openFixture(t, "idle-table")
		wantWords(t, doubtOf(t, v), `["late" "dose"]`, "Vault.Compact")
		before := exported(t, v)
		check(t, write(v))
		wantFigures(t, v, []float64{2.5, 7, 20}, []float64{math.Sqrt(1.25), 2, 10})
		wantWhole(t, v)
		if !strings.HasPrefix(exported(t, v), before[:strings.Index(before, "Gus")]) || len(v.Schema().Columns) != 3 ||
			doubtOf(t, v) != "" {
			t.Errorf("%s: got %+v, %q and\n%s", name, v.Schema(), doubtOf(t, v), exported(t, v))
		}
	}
}

func TestMendVectorsOfTheFirstRelease(t *testing.T) {
	v := openFixture(t, "idle-vectors")
	wantWords(t, doubtOf(t, v), "1 of the dimensions")
	for range 2 {
		_, err := v.Mend(t.Context())
		check(t, err)
	}
	wantFigures(t, v, []float64{2, 6}, []float64{math.Sqrt(2.0 / 3), math.Sqrt(3)})
	if v.Info().Version != 3 || doubtOf(t, v) != "" {
		t.Errorf("got %+v and %q", v.Info(), doubtOf(t, v))
	}
}

func TestAColumnThatCannotBeMendedStopsNoWrite(t *testing.T) {
	v := openFixture(t, "idle-unreadable")
	notes, err := v.Mend(t.Context())
	check(t, err)
	wantWords(t, strings.Join(notes, "\n"), `"dose" was constant`, "oops", `["late"] stay ignored`)
	check(t, v.Delete(t.Context(), []string{"5"}))
}

func TestSoundVaultsOfTheFirstReleaseRaiseNoDoubt(t *testing.T) {
	for _, name := range []string{"table", "kmeans", "lsh", "images"} {
		if doubt := doubtOf(t, openFixture(t, name)); doubt != "" {
			t.Errorf("%s: %s", name, doubt)
		}
	}
}
