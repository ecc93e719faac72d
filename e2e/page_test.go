//go:build unix

package e2e

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// startExamples runs the three sites of examples/, with their text changed by a replacer. North has a named token,
// which it returns. It serves only its page, unless the flags name an asker.
func startExamples(t *testing.T, text *strings.Replacer, flags ...string) (f *federation, analyst string) {
	skipUnlessAskedFor(t, "browser")
	t.Parallel()
	f = newFederation(t, "north", "south", "west")
	args := []string{"init", "--key", f.master.key, "--address", f.address, "--label", "risk"}
	for _, slave := range f.slaves {
		writeFile(t, slave.data, text.Replace(readFile(t, "../examples/"+slave.site+".csv")))
		args = append(args, "--site", text.Replace(slave.site)+"="+slave.id, "--sample", slave.data)
	}
	writeFile(t, f.file, run(t, binary(t, "master"), append(args, flags...)...))

	north := f.slaves[0]
	north.command[slices.Index(north.command, "--metrics")] = "--page"
	if slices.Contains(flags, "--asker") {
		north.command[slices.Index(north.command, "--page")] = "--http"
	}
	analyst = run(t, binary(t, "slave"), "token", "--tokens", f.path("tokens"), "--add", "analysts", "--quota", "500")
	north.command = append(north.command, "--tokens", f.path("tokens"))
	f.startAndConnect()
	return f, analyst
}

// askAt returns a party's own CSV reply to a file's rows.
func (f *federation) askAt(p *party, rows string) string {
	f.t.Helper()
	reply, err := p.call(http.MethodPost, "/v1/classify?id=patient", rows)
	check(f.t, err)
	return reply
}

func (f *federation) records(text string) [][]string {
	f.t.Helper()
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	check(f.t, err)
	return records
}

func (b *tab) open(p *party, token string) {
	b.t.Helper()
	b.do(chromedp.Navigate(p.url))
	b.signIn(token)
	b.sees("#state")
}

// holdsNothingOf checks the whole document, hidden parts included.
func (b *tab) holdsNothingOf(words ...string) {
	b.t.Helper()
	document := b.value("document.documentElement.outerHTML")
	for _, word := range words {
		if strings.Contains(document, word) {
			b.t.Errorf("the page holds %q", word)
		}
	}
}

func TestPageOfTheMaster(t *testing.T) {
	f, _ := startExamples(t, strings.NewReplacer(), "--budget", "1000", "--output", "probabilities")
	b := newTab(t)
	b.do(chromedp.Navigate(f.master.url))
	b.signIn("not-the-token-of-any-party")
	b.sees("#sign-in", "does not accept that token")
	b.holdsNothingOf("north", "systolic")
	b.look("sign-in")

	b.signIn(token)
	b.sees("#state", "Ready to answer")
	b.sees("#figures", "3 of 3", "Budget left today 1,000")
	version := strings.TrimPrefix(run(t, binary(t, "slave"), "--version"), "slave version ")
	b.sees("#parties tbody tr:last-child", "west has rows, ranks Connected", version)
	b.sees("#disclosure", "No site sees a query", "no two of the rankers (north, south, west) collude", "averages of at least 3 people")
	b.sees("#traffic", "No request")

	// A row is typed with the keyboard alone, past the button to sign out, the table and the choice of form.
	want := f.records(f.askAt(f.master, "patient,age,bmi,systolic,smoker,ward\nP1,78,,155,yes,cardiology\n"))[1][1]
	b.do(chromedp.Focus(chromedp.CSS("#sign-out")))
	b.press(kb.Tab, kb.Tab, kb.Tab, "old", kb.Tab, kb.Tab, "155", kb.Tab, "y", kb.Tab, "cardiology", kb.Enter)
	b.sees("#answer", `Your row, column "age"`)
	b.do(chromedp.Focus(chromedp.CSS("#fields input")))
	b.press(kb.End, strings.Repeat(kb.Backspace, 3), "78", kb.Enter)
	b.sees("#answer", "Predicted risk "+want, "1 missing number took", "Share of the votes")
	b.sees("#traffic", "2 queries answered", "3 requests, of which 1 failed")
	b.sees("#figures", "Budget left today 998")
	b.look("master")

	west := f.slaves[2]
	west.stop()
	agreed := readFile(t, f.file)
	writeFile(t, f.file, strings.Replace(agreed, "\nk = 3", "\nk = 5", 1))
	f.start(west)
	b.sees("#parties tbody tr:last-child", "Missing", "differ in k (3 here, 5 there)", "without a ranker", version)
	b.sees("#state", "Cannot answer Missing: west")
	b.press(kb.Enter)
	b.sees("#answer", "Waiting for the missing sites")
	b.look("missing")
	b.click("#answer button")
	b.sees("#answer", "Cancelled")

	f.master.kill()
	b.sees("#trouble", "cannot be reached")
	b.look("down")
	writeFile(t, f.file, agreed)
	f.start(f.master)
	b.sees("#sign-in", "The server has restarted")
	b.holdsNothingOf("north", "systolic")

	// The token went to the server once, in a header, and is kept nowhere.
	b.signIn(token)
	b.sees("#state")
	for line := range strings.Lines(b.requests.String()) {
		if strings.Contains(line, token) && line != f.master.url+"/v1/ticket Bearer "+token+"\n" {
			t.Errorf("the token is in the request %s", line)
		}
	}
	mentions(t, b.requests.String(), "/v1/ticket Bearer "+token, "/v1/overview Bearer ticket.")
	kept := b.value("JSON.stringify([{...sessionStorage}, {...localStorage}, document.cookie, location.href, document.querySelector('#token').value])")
	if strings.Contains(kept+f.master.log.String(), token) {
		t.Errorf("the token is in the master's log, or in %s", kept)
	}
	b.do(chromedp.Reload())
	b.sees("#state")
	b.click("#sign-out")
	b.sees("#sign-in")
	b.holdsNothingOf("north", "systolic")
}

func TestPageOfASite(t *testing.T) {
	f, analyst := startExamples(t, strings.NewReplacer("P1003,49,26.7,133,no,general,high", "P1003,49,26.7,133,no,general,unheard"), "--asker", "north", "--tune")
	north := f.slaves[0]
	queries := readFile(t, "../examples/queries.csv")
	b := newTab(t)
	b.open(north, analyst)
	b.sees("#figures", "Your quota left 500")
	b.sees("#site", "for its operator")
	b.holdsNothingOf("Withheld", "Audit by")
	b.look("analyst")

	b.click("#site button")
	b.signIn(token)
	b.sees("#site", "Not in the file 0 0 0 1", "All 39", "Not measured yet", "no query yet")
	b.holdsNothingOf("unheard")
	b.look("site-empty")

	want := f.askAt(f.master, queries)
	run(t, binary(t, "master"), "evaluate", "--server", f.master.url, "--token-file", writeFile(t, f.path("token"), token))
	b.drop(writeFile(t, f.path("queries.csv"), queries))
	b.sees("#id-column", "patient")
	b.press(kb.Enter)
	b.sees("#answer", "8 predictions for queries.csv", strings.Join(slices.Concat(f.records(want)...), " "))
	b.sees("#site", "master 8 8 8", "north 8 8 8", "All 16 16 16", "1 run of tuning", "This site alone", "Measured on")
	b.look("site")

	north.stop()
	f.start(north)
	b.signIn(token)
	b.sees("#site", "All 16 16 16", "Measured on")
	f.slaves[1].stop()
	b.sees("#parties", "south has rows, ranks Missing", "It left")
	f.master.stop()
	b.sees("#parties", "No link", "Unknown")
	b.look("no-link")
}

func TestPageKeepsTextAsText(t *testing.T) {
	const markup = "<img src=x onerror=alert(1)>"
	long := strings.Repeat("w", 60)
	f, _ := startExamples(t, strings.NewReplacer("high", "="+markup, "low", "__proto__", "ward", "<b>"+long, "surgery", "<script>", "west", "<i>west"),
		"--protocol", "topk", "--output", "probabilities", "--quorum", "2")
	b := newTab(t)
	b.open(f.master, token)
	b.sees("#disclosure", "Every site sees every query", "rows as they are")
	b.sees("#parties", "<i>west")
	b.sees("#fields", "<b>"+long)

	var file strings.Builder
	fmt.Fprintf(&file, "patient,age,bmi,systolic,smoker,<b>%s\n", long)
	for i, id := range []string{markup, "=1+1", "+A1", "-2+3", "@A1", "＝1", "-5", "-", `"a,""b"""`, "\"two\nlines\"", "é😀"} {
		fmt.Fprintf(&file, "%s,%d,25,%d,no,general\n", id, 20+7*i, 110+5*i)
	}
	b.drop(writeFile(t, f.path("<u>.csv"), file.String()))
	b.sees("#id-column", "patient")
	b.press(kb.Enter)
	b.sees("#answer", "11 predictions for <u>.csv", markup+" __proto__", "é😀 ="+markup)
	got := b.download()
	mentions(t, got, "'=1+1,", ",'="+markup)
	if want := f.askAt(f.master, file.String()); got != want {
		t.Errorf("the page saved\n%s\nand the server writes\n%s", got, want)
	}
	b.look("text")

	b.drop(writeFile(t, f.path("bad.csv"), strings.Replace(file.String(), ",20,", ",<s>,", 1)))
	b.press(kb.Enter)
	b.sees("#answer", "The file", `"age"`, "<s>")
	b.drop(writeFile(t, f.path("large.csv"), strings.Repeat("1,2,3,4\n", 2<<20+1)))
	b.press(kb.Enter)
	b.sees("#answer", "too large", "master classify --server")
	if made := b.value(`document.querySelectorAll("main :is(img, b, script, u, s), main i:not(.chart i)").length`); made != "0" {
		t.Errorf("text became %s elements", made)
	}
}

func TestPageOfARegressionOnVectors(t *testing.T) {
	skipUnlessAskedFor(t, "browser")
	t.Parallel()
	f := newFederation(t, "north")
	north := f.slaves[0]
	var rows strings.Builder
	rows.WriteString("vector,height\n")
	for i := range 40 {
		fmt.Fprintf(&rows, "\"[%d.5, %d, 0]\",%d.5\n", i, 2*i, i)
	}
	writeFile(t, north.data, rows.String())
	writeFile(t, f.file, run(t, binary(t, "master"), "init", "--key", f.master.key, "--address", f.address, "--site", "north="+north.id,
		"--sample", north.data, "--label", "height", "--regress", "--protocol", "topk", "-k", "1", "--budget", "3"))
	f.startAndConnect()

	b := newTab(t)
	b.open(f.master, token)
	b.do(chromedp.Focus(chromedp.CSS("#fields textarea")))
	b.press("[7, 14 0]", kb.Tab, kb.Enter)
	b.sees("#answer", "Predicted height 7.5")
	b.drop(writeFile(t, f.path("queries.csv"), "1,2,0\n30,60,0\n"))
	b.click("#no-header")
	b.click("#file-form button")
	b.sees("#answer", "row prediction 1 1.5 2 30.5")
	b.sees("#state", "No budget left")
	b.click("#file-form button")
	b.sees("#answer [role=alert]", "budget")

	// No test can time a failure to fall between two batches, so the reply to one is made up.
	b.value(`(real => window.fetch = (path, options) => !path.startsWith("v1/classify") ? real(path, options) :
		Response.json({error: {code: "unavailable", message: "a link broke"}, results: [{prediction: 1.5}]}, {status: 503}))(fetch)`)
	b.click("#file-form button")
	b.sees("#answer", "A link broke.", "first 1 row had been answered")
	if got := b.download(); got != "row,prediction\n1,1.5\n" {
		t.Errorf("of the answers that were paid for, the page saved %q", got)
	}
	b.look("partial")
}

func TestPageOfASiteThatDoesNotAsk(t *testing.T) {
	f, _ := startExamples(t, strings.NewReplacer())
	f.askAt(f.master, readFile(t, "../examples/queries.csv"))
	b := newTab(t)
	b.open(f.slaves[0], token)
	b.sees("#state", "The federation is up")
	b.sees("#no-asking", "takes no queries")
	b.sees("#site", "master 8 8 8", "All 40", "tune = true")
	b.look("page-only")
}
