package httprows

import (
	"encoding/json"
	"slices"
	"testing"
)

func FuzzPartsAgreeWithEncodingJSON(f *testing.F) {
	for _, text := range []string{
		`[]`, "[ \n]", `[1]`, `[""]`, "[ -1.5e3 ,\ttrue,null\r\n]", `["a\\", "],\"[", ":"]`, `[{"a": [1, {"]": "}"}]} , [[], {}]]`, `"a[1"`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := parseDocument(text)
		if err != nil {
			return
		}
		got := slices.Collect(v.parts)
		var want []json.RawMessage
		if json.Unmarshal(text, &want) == nil && !slices.EqualFunc(got, want, func(a value, b json.RawMessage) bool { return a == value(b) }) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
