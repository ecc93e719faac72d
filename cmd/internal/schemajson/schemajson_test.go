package schemajson

import (
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzSchema checks that a schema from a server can be validated, and that the two conversions lose nothing of it.
func FuzzSchema(f *testing.F) {
	f.Add([]byte(`{"label":"risk","classes":["high","low"],"person":"patient","columns":[` +
		`{"name":"age","kind":"number","mean":54,"deviation":12},{"name":"ward","kind":"category","values":["icu"]}]}`))
	f.Add([]byte(`{"label":"cost","regress":true,"no_means":true,"columns":[{"name":"age","kind":"number","magnitude":100}]}`))
	f.Add([]byte(`{"dimensions":2,"means":[0,1],"deviations":[1,2],"magnitude":10,"images":{"features":"xray","version":1,"model":"AA"}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var form Schema
		if json.Unmarshal(text, &form) != nil {
			return
		}
		schema := form.Table()
		got, err := json.Marshal(New(schema))
		want, _ := json.Marshal(form)
		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%s came back as %s, %v", want, got, err)
		}
		if schema.Validate() != nil {
			return
		}
		if numbers, categories := schema.Width(); numbers < 0 || numbers+categories < 1 {
			t.Fatalf("a valid schema has %d numbers and %d categories", numbers, categories)
		}
	})
}
