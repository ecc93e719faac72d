package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/experiments/internal/chart"
)

func TestSave(t *testing.T) {
	r := New("Trial")
	r.Heading("Speed")
	r.Textf("%d <b>runs</b>", 2)
	table := r.Table("name", "ms")
	table.Row("a|b", 1.5)
	table.Row("ℓ", 20)
	lines := chart.Lines{Title: "Time"}
	lines.Add("a", 1, 2)
	r.Chart(lines)

	dir := t.TempDir()
	if err := r.Save(dir, "trial"); err != nil {
		t.Fatal(err)
	}
	const markdown = `# Trial

## Speed

2 \<b>runs\</b>

| name |  ms |
| ---- | --: |
| a\|b | 1.5 |
| ℓ    |  20 |
`
	if got := r.Markdown(); got != markdown {
		t.Errorf("got\n%s\nwant\n%s", got, markdown)
	}
	for file, wants := range map[string][]string{
		"trial.md":    {markdown + "\n![Time](trial-1.svg)\n"},
		"trial-1.svg": {"<svg"},
		"trial.html":  {"<p>2 &lt;b&gt;runs&lt;/b&gt;</p>", `<td>a|b</td><td class="number">1.5</td>`, "<svg"},
	} {
		data, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range wants {
			if !strings.Contains(string(data), want) {
				t.Errorf("%s lacks %q", file, want)
			}
		}
	}
}

func TestBadChartIsReported(t *testing.T) {
	r := New("Trial")
	r.Chart(chart.Lines{Series: []chart.Series{{Name: "empty"}}})
	if err := r.Save(t.TempDir(), "trial"); err == nil {
		t.Error("no error")
	}
}
