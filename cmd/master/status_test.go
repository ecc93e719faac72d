package main

import (
	"strings"
	"testing"

	"github.com/hushknn/hushknn/cmd/internal/httpapi"
)

func TestStatusSaysWhenItsCountOfRowsIsNotFinal(t *testing.T) {
	for want, shares := range map[string]httpapi.Shares{
		"for each query\n":     {Rows: 39},
		"may not yet show\n":   {Rows: 13, Dealing: true},
		"with 26 rows to go\n": {Rows: 39, Dealing: true, Lacking: 26},
	} {
		var printed strings.Builder
		err := printStatus(&printed, httpapi.Status{Shares: &shares})
		if err != nil || !strings.HasSuffix(printed.String(), want) {
			t.Errorf("%+v: want the ending %q, got %q, %v", shares, want, printed.String(), err)
		}
	}
}
