package protocol

import (
	"strings"
	"testing"
)

func TestTheDisclosurePromisesNoBudgetThatTheFileLacks(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1)
	r.Askers = []string{"a"}
	for budget, want := range map[int]string{100: "each have a budget", Unlimited: "have no budget"} {
		r.Budget = budget
		if got := r.Disclosure(); !strings.Contains(got, want) {
			t.Errorf("with a budget of %d, %q does not say %q", budget, got, want)
		}
	}
}

func TestTheDisclosureSaysThatRankersMustNotCollude(t *testing.T) {
	for _, p := range []Protocol{Hidden, Blind} {
		for _, sites := range [][]int{{1, 1}, {1, 1, 1}} {
			r := newRig(t, p, sites...)
			if got := r.Disclosure(); !strings.Contains(got, "collude") {
				t.Errorf("%s, with %d sites: %q", p, len(sites), got)
			}
		}
	}
}
