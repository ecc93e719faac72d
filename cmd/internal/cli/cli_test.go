package cli

import (
	"errors"
	"strings"
	"testing"

	"github.com/rs/zerolog"
)

func TestLogsAndNotesNameFlags(t *testing.T) {
	var out strings.Builder
	log := zerolog.New(logWriter{out: &out})
	log.Warn().Err(errors.New("Hints.Regress needs\nHints.Label")).Str("class", "a<b").Msg(`"Source.ID" is not Source.ID`)
	PrintNotes(&out, "Hints.Categories keeps it")
	const want = `{"level":"warn","error":"--regress needs\n--label","class":"a<b","message":"\"Source.ID\" is not --id"}
--category keeps it
`
	if out.String() != want {
		t.Errorf("got %s", &out)
	}
}
