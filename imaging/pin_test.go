package imaging

import (
	"bytes"
	"encoding/base64"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestSettingsHaveOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"xray,side=128,paper":                    "xray,paper",
		"xray,side=56,paper":                     "xray,paper,side=56",
		"Photo":                                  "photo",
		"xray, hybrid, paper":                    "xray,paper,projection=gaussian,dimensions=10,hybrid",
		"xray,seed=3,projection=sparse":          "xray,projection=sparse,dimensions=10,seed=3",
		"xray,dimensions=64,projection=gaussian": "xray,projection=gaussian,dimensions=64",
	} {
		s, err := ParseSettings(text)
		if err != nil || s.String() != want || must(ParseSettings(want)) != s {
			t.Errorf("%s: got %s, %v", text, s, err)
		}
	}
}

func TestUnusablePinsAreRefused(t *testing.T) {
	hybrid := xray{Settings: must(ParseSettings("xray,hybrid"))}
	notNumbers := base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{0xFF}, hybrid.modelSize()))
	for pin, want := range map[Pin]string{
		{Features: "sift"}:                                       "unknown features",
		{Features: "photo,paper"}:                                "take no options",
		{Features: "xray,side=56"}:                               "only with paper",
		{Features: "xray,paper,side=8"}:                          "from 16 to 256",
		{Features: "xray,big"}:                                   "unknown xray option",
		{Features: "xray,projection=pca"}:                        "unknown projection",
		{Features: "xray,dimensions=9999"}:                       "from 1 to 1024",
		{Features: "xray,hybrid,dimensions=6"}:                   "more than 6",
		{Features: "photo", Version: 3}:                          "pinned at version 3",
		{Features: "photo"}:                                      "pinned at version 0",
		{Features: "photo", Version: 1, Model: "AAAA"}:           "model is damaged",
		{Features: "harris-surf", Version: 1}:                    "model is damaged",
		{Features: "xray,hybrid", Version: 1, Model: notNumbers}: "model is damaged",
	} {
		if _, err := NewExtractor(&pin); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error is %v, want %q", pin.Features, err, want)
		}
	}
}

func TestVersionsMatchExceptForDICOM(t *testing.T) {
	old := &Pin{Features: "photo", Version: 1}
	for name, want := range map[string]bool{"cat.JPG": true, "scans/1.png": true, "chest.dcm": false, "IM0001": false} {
		if got := old.Matches(&Pin{Features: "photo", Version: 2}, name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if !old.Matches(old, "chest.dcm") || old.Matches(&Pin{Features: "xray", Version: 1}, "cat.jpg") {
		t.Error("only the same features match")
	}
}

// A pin comes from a federation file or a vault. Any that is accepted has one spelling, and gives finite vectors.
func FuzzPin(f *testing.F) {
	for _, features := range []string{"photo", "harris-surf", "xray,paper,side=16", "xray,paper,side=24,hybrid,projection=sparse,seed=3"} {
		f.Add(features, latestVersion, []byte{0, 0, 0, 0, 0, 0, 0x10, 0x41})
	}
	picture := must(readPicture("testdata/scenes/101x75.jpg", cornerSide))
	f.Fuzz(func(t *testing.T, features string, version int, model []byte) {
		settings, err := ParseSettings(features)
		if err != nil {
			return
		}
		if again, err := ParseSettings(settings.String()); err != nil || again != settings {
			t.Fatalf("%q is written as %q, which reads as %q, %v", features, settings, again, err)
		}
		if settings.dimensions > 32 {
			t.Skip("slow")
		}
		if size := settings.featureSet().modelSize(); len(model) > 0 { // a model of any other size is refused unread
			model = bytes.Repeat(model, size/len(model)+1)[:size]
		}
		e, err := NewExtractor(&Pin{Features: features, Version: version, Model: base64.StdEncoding.EncodeToString(model)})
		if err != nil {
			return
		}
		vector := make([]float64, e.Width())
		err = e.describe(picture, vector)
		if err != nil || slices.ContainsFunc(vector, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }) {
			t.Fatalf("got %v, %v", vector, err)
		}
	})
}
