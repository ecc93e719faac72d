package vault

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/table"
)

func TestReplace(t *testing.T) {
	ctx := t.Context()
	v := build(t, newConfig(t), withID(text("id,x,y\na,1,0\nb,2,0\nc,3,0\n"), "id"), Options{})
	for i, step := range []struct {
		rows, want string
		replaced   int
	}{
		{rows: "d,4,0\na,5,0\n", want: "b,2,0\nc,3,0\nd,4,0\na,5,0\n", replaced: 1},
		{rows: "a,6,1\nb,7,0\n", want: "c,3,0\nd,4,0\na,6,1\nb,7,0\n", replaced: 2}, // y begins to count
		{rows: "e,8,0\n", want: "c,3,0\nd,4,0\na,6,1\nb,7,0\ne,8,0\n"},
	} {
		receipt, err := v.Replace(ctx, text("id,x,y\n"+step.rows))
		check(t, err)
		if got := exported(t, v); got != "id,x,y\n"+step.want || receipt.Replaced != step.replaced || v.Info().Version != i+2 {
			t.Errorf("step %d: got %q and %+v", i, got, receipt)
		}
	}
	if _, err := v.Replace(ctx, text("id,x,y\na,1,0\na,2,0\n")); !strings.Contains(fmt.Sprint(err), "both have the id") {
		t.Errorf("a repeated id: got %v", err)
	}
	numbered := build(t, newConfig(t), text("x\n1\n2\n"), Options{})
	if _, err := numbered.Replace(ctx, text("x\n3\n")); !strings.Contains(fmt.Sprint(err), "known by their numbers") {
		t.Errorf("no ids: got %v", err)
	}
}

func conditionsOf(t *testing.T, texts ...string) (where []table.Condition) {
	t.Helper()
	for _, text := range texts {
		condition, err := table.ParseCondition(text)
		check(t, err)
		where = append(where, condition)
	}
	return where
}

func TestDeleteWhere(t *testing.T) {
	ctx := t.Context()
	v := build(t, newConfig(t), text("x,ward\n1,icu\n2,day\n3,icu\n4,icu\n"), Options{})
	for _, refused := range [][]table.Condition{nil, {{}}, conditionsOf(t, "bed=1")} {
		if _, err := v.DeleteWhere(ctx, refused); err == nil {
			t.Errorf("%v was accepted", refused)
		}
	}
	for _, want := range []int{2, 0} {
		deleted, err := v.DeleteWhere(ctx, conditionsOf(t, "ward=icu", "x>=2"))
		if err != nil || deleted != want || exported(t, v) != "x,ward\n1,icu\n2,day\n" || v.Info().Version != 2 {
			t.Errorf("deleted %d, %v, leaving %q", deleted, err, exported(t, v))
		}
	}
}
