//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// releaseCommit is the first release.
const releaseCommit = "8da29fff1fe90d61892473422c2b2693fa06b9ee"

var buildReleaseOnce = sync.OnceValue(func() error {
	source := filepath.Join(binDir, "release-source")
	archive := source + ".tar"
	if err := os.Mkdir(source, 0o777); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"git", "-C", "..", "archive", "-o", archive, releaseCommit},
		{"tar", "-xf", archive, "-C", source},
		{"go", "-C", source, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", filepath.Join(binDir, "release") + "/", "./cmd/..."},
	} {
		cmd := exec.Command(args[0], args[1:]...)
		output, err := cmd.CombinedOutput()
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, output)
		}
	}
	return nil
})

// released returns the path of a command of the first release.
func released(t *testing.T, name string) string {
	t.Helper()
	check(t, buildReleaseOnce())
	return filepath.Join(binDir, "release", name)
}

// needRelease skips the test unless it is asked for and the release's source is at hand.
func needRelease(t *testing.T) {
	t.Helper()
	skipUnlessAskedFor(t, "release")
	if err := exec.Command("git", "-C", "..", "cat-file", "-e", releaseCommit+":go.mod").Run(); err != nil {
		t.Skipf("there is no git history with the release in it: %v", err)
	}
	t.Parallel()
}

// newReleasedFederation has the release make the keys and the file of three sites. Its parties run the release until
// they are upgraded.
func newReleasedFederation(t *testing.T, flags ...string) *federation {
	f := newFederationOf(t, released, "north", "south", "west")
	f.writeFederationFile(flags...)
	return f
}

// upgrade makes parties run the current code from their next start.
func (f *federation) upgrade(parties ...*party) {
	for _, p := range parties {
		p.command[0] = binary(f.t, filepath.Base(p.command[0]))
	}
}

func (f *federation) stopAll() {
	f.t.Helper()
	for _, p := range f.parties() {
		p.stop()
	}
}

// served returns the master's account of its federation file.
func (f *federation) served() string {
	f.t.Helper()
	reply, err := f.master.get("/v1/federation")
	check(f.t, err)
	var description struct{ Federation json.RawMessage }
	check(f.t, json.Unmarshal([]byte(reply), &description))
	return string(description.Federation)
}

// wantAllOf fails unless a JSON document has all that an earlier one had. Its objects may have further members.
func wantAllOf(t *testing.T, earlier, now string) {
	t.Helper()
	var before, after any
	check(t, json.Unmarshal([]byte(earlier), &before))
	check(t, json.Unmarshal([]byte(now), &after))
	if !includes(after, before) {
		t.Errorf("the release gave\n%s\nand the current code\n%s", earlier, now)
	}
}

func includes(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		members, _ := whole.(map[string]any)
		for name, member := range part {
			if !includes(members[name], member) {
				return false
			}
		}
		return true
	case []any:
		elements, _ := whole.([]any)
		return slices.EqualFunc(elements, part, includes)
	}
	return reflect.DeepEqual(whole, part)
}

func TestReleasedKeysFilesAndStateOpen(t *testing.T) {
	needRelease(t)
	for _, c := range []struct {
		name     string
		protocol string
		addition string // to the file, at the upgrade
		exact    bool   // whether sites then serve their rows as they are
	}{
		{name: "topk", protocol: "topk", exact: true},
		{name: "blind", protocol: "blind"},
		{name: "blind with group 1", protocol: "blind", addition: "group = 1\n", exact: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			const budget, spent = 50, 30
			day := time.Now().UTC().YearDay()
			f := newReleasedFederation(t, "--protocol", c.protocol, "--budget", fmt.Sprint(budget))
			f.startAndConnect()
			check(t, f.ask(spent))
			description := f.served()
			f.stopAll()
			auditLog := func(slave *party) string { return readFile(t, filepath.Join(slave.key+".state", "audit.jsonl")) }
			audits := map[*party]string{}
			for _, slave := range f.slaves {
				audits[slave] = auditLog(slave)
				mentions(t, audits[slave], fmt.Sprintf(`"queries":%d`, spent))
			}

			f.upgrade(f.parties()...)
			for _, p := range f.parties() {
				if id := run(t, p.command[0], "id", "--key", p.key); id != p.id {
					t.Errorf("%s had the ID %s, and now has %s", p.name, p.id, id)
				}
			}
			writeFile(t, f.file, c.addition+readFile(t, f.file))
			f.startAndConnect()
			wantAllOf(t, description, f.served())

			// What the release charged still counts: the rest of the budget can be spent, and no more.
			if c.exact {
				check(t, f.ask(budget-spent))
			} else {
				_, err := f.master.classify(randomRows(f.random, budget-spent))
				check(t, err)
			}
			_, err := f.master.classify(randomRows(f.random, 1))
			if time.Now().UTC().YearDay() == day { // or the budget has renewed
				mentions(t, err, "budget")
			}
			f.stopAll()
			for slave, before := range audits {
				added, kept := strings.CutPrefix(auditLog(slave), before)
				if !kept {
					t.Errorf("%s's audit log lost the release's lines", slave.name)
				}
				mentions(t, added, fmt.Sprintf(`"queries":%d`, budget-spent))
			}
		})
	}
}

// toldToUpgrade is what a current party's hello makes the release print about itself.
const toldToUpgrade = "upgrade this party"

func TestReleasedPartiesAreRefusedAndToldToUpgrade(t *testing.T) {
	needRelease(t)
	for _, protocol := range []string{"blind", "topk"} {
		t.Run(protocol+", old slave", func(t *testing.T) {
			t.Parallel()
			f := newReleasedFederation(t, "--protocol", protocol)
			old := f.slaves[0] // which ranks under blind
			f.upgrade(f.master, f.slaves[1], f.slaves[2])
			f.startImpatient()
			old.awaitLog(toldToUpgrade, 1)
			advice := fmt.Sprintf("upgrade site %q to the release that the master runs", old.site)
			f.master.awaitLog(strings.ReplaceAll(advice, `"`, `\"`), 1)
			mentions(t, f.refusal(), advice)

			old.stop()
			f.upgrade(old)
			f.start(old)
			f.wantAnswers()
		})
		t.Run(protocol+", old master", func(t *testing.T) {
			t.Parallel()
			f := newReleasedFederation(t, "--protocol", protocol)
			f.upgrade(f.slaves...)
			f.startImpatient()
			for _, slave := range f.slaves {
				slave.awaitLog("upgrade the master to the release that", 1)
			}
			f.master.awaitLog(toldToUpgrade, len(f.slaves))
			mentions(t, f.refusal(), toldToUpgrade)

			f.master.stop()
			f.upgrade(f.master)
			f.start(f.master)
			f.wantAnswers()
		})
	}
}

// startImpatient starts every party, with a master that soon gives up on a missing site.
func (f *federation) startImpatient() {
	f.master.command = append(f.master.command, "--wait", "1s")
	f.start(f.parties()...)
}

// refusal returns the error that a query must get.
func (f *federation) refusal() error {
	f.t.Helper()
	_, err := f.master.classify(randomRows(f.random, 1))
	if err == nil {
		f.t.Fatal("parties of two releases answered a query together")
	}
	return err
}

// wantAnswers waits for every site, and fails unless a query is then answered.
func (f *federation) wantAnswers() {
	f.t.Helper()
	eventually(f.t, f.connected)
	_, err := f.master.classify(randomRows(f.random, 1))
	check(f.t, err)
}

// A vaultCase is a kind of rows, with the files that it needs written in a folder.
type vaultCase struct {
	build    []string // flags
	batches  [3]string
	deleted  []string // ids from the first two batches
	queries  string
	export   string // a name for --out
	labelled bool
}

// whatAQueryReads matches the members of a vault's description that depend on how it is searched, not on what is stored.
var whatAQueryReads = regexp.MustCompile(`"(query_blocks|query_bytes|held_out|measured_recall)": [\d.]+,`)

func TestReleasedVaultsOpen(t *testing.T) {
	needRelease(t)
	for name, prepare := range map[string]func(*testing.T, string) vaultCase{"table": tableCase, "vectors": vectorCase, "images": imageCase} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			c := prepare(t, dir)
			key := filepath.Join(dir, "vault.key")
			old := released(t, "vault")
			current := binary(t, "vault")
			store := filepath.Join(dir, "store")
			vault := func(program, store string, args ...string) string {
				t.Helper()
				return run(t, program, append(args, "--key", key, "--store", store, "--state", store+".state")...)
			}
			exported := func(program, store string) map[string]string {
				out := t.TempDir()
				vault(program, store, "export", "--out", filepath.Join(out, c.export))
				return filesIn(t, out)
			}
			wantTheSameFromBoth := func(oldStore string) {
				t.Helper()
				commands := [][]string{{"search", c.queries}}
				if c.labelled {
					commands = append(commands, []string{"classify", "-k", "3", c.queries})
				}
				// Vaults as small as these are now searched exactly.
				for _, args := range commands {
					want := vault(old, oldStore, append(args, "--exact")...)
					if got := vault(current, store, args...); got != want {
						t.Errorf("%v: the release gave\n%s\nand the current code\n%s", args, want, got)
					}
				}
				want := exported(old, oldStore)
				if len(want) == 0 || !maps.Equal(exported(current, store), want) {
					t.Errorf("the current code does not export the release's %d files", len(want))
				}
			}

			run(t, old, "keygen", "--key", key)
			vault(old, store, slices.Concat([]string{"build"}, c.build, c.batches[:1])...)
			vault(old, store, "add", c.batches[1])
			vault(old, store, append([]string{"delete"}, c.deleted...)...)
			info := vault(current, store, "info", "--json")
			mentions(t, info, `"format": 1`, `"version": 3`, `"segments": 2`, fmt.Sprintf(`"deleted": %d`, len(c.deleted)))
			wantAllOf(t, whatAQueryReads.ReplaceAllString(vault(old, store, "info", "--json"), ""), info)
			mentions(t, vault(current, store, "verify"), vault(old, store, "verify"))
			wantTheSameFromBoth(store)

			// The current code goes on writing, with the results that the release gets in a copy of the store.
			copied := filepath.Join(dir, "copy")
			check(t, os.CopyFS(copied, os.DirFS(store)))
			for _, args := range [][]string{{"compact"}, {"add", c.batches[2]}} {
				vault(old, copied, args...)
				vault(current, store, args...)
				vault(current, store, "verify")
				wantTheSameFromBoth(copied)
			}
			refusal, _ := exec.CommandContext(t.Context(), old, "info", "--key", key, "--store", store).CombinedOutput()
			mentions(t, string(refusal), "format 2", "upgrade")
		})
	}
}

// filesIn returns the contents of every file under a folder, by name.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = readFile(t, filepath.Join(dir, name))
		}
		return err
	}))
	return files
}

func tableCase(t *testing.T, dir string) vaultCase {
	random := rand.New(rand.NewPCG(1, 2))
	var serial int
	rows := func(name string, n int) string {
		var text strings.Builder
		text.WriteString("name,height,born,town,smoker,tree\n")
		for range n {
			height := fmt.Sprintf("%.2f", 1.4+random.Float64()/2)
			if serial%17 == 5 {
				height = ""
			}
			fmt.Fprintf(&text, "p%d,%s,%d-03-%02d,%s,%t,%s\n", serial, height, 1950+random.IntN(50), 1+random.IntN(28),
				[]string{"Zürich", "Oslo", "Lima"}[random.IntN(3)], random.IntN(2) == 0, classes[random.IntN(len(classes))])
			serial++
		}
		return writeFile(t, filepath.Join(dir, name), text.String())
	}
	return vaultCase{
		build:    []string{"--label", "tree", "--id", "name"},
		batches:  [3]string{rows("first.csv", 300), rows("second.csv", 40), rows("third.csv", 10)},
		deleted:  []string{"p7", "p310"},
		queries:  rows("queries.csv", 20),
		export:   "rows.csv",
		labelled: true,
	}
}

// vectorCase has enough rows to be partitioned.
func vectorCase(t *testing.T, dir string) vaultCase {
	const dimensions = 8
	random := rand.New(rand.NewPCG(1, 2))
	vectors := func(name string, n int) string {
		var file []byte
		for range n {
			file = append(file, dimensions, 0, 0, 0)
			for range dimensions {
				file = append(file, byte(random.Uint32()))
			}
		}
		return writeFile(t, filepath.Join(dir, name), string(file))
	}
	return vaultCase{
		batches: [3]string{vectors("first.bvecs", 20_000), vectors("second.bvecs", 100), vectors("third.bvecs", 10)},
		deleted: []string{"3", "20050"},
		queries: vectors("queries.bvecs", 20),
		export:  "rows.npy",
	}
}

func imageCase(t *testing.T, dir string) vaultCase {
	random := rand.NewChaCha8([32]byte{})
	pictures := func(name string, n int) string {
		for i := range n {
			picture := image.NewRGBA(image.Rect(0, 0, 48, 48))
			_, _ = random.Read(picture.Pix)
			for alpha := 3; alpha < len(picture.Pix); alpha += 4 {
				picture.Pix[alpha] = 255
			}
			var file bytes.Buffer
			check(t, png.Encode(&file, picture))
			folder := filepath.Join(dir, name, classes[i%2])
			check(t, os.MkdirAll(folder, 0o777))
			writeFile(t, filepath.Join(folder, fmt.Sprint(name, i, ".png")), file.String())
		}
		return filepath.Join(dir, name)
	}
	return vaultCase{
		batches:  [3]string{pictures("first", 8), pictures("second", 4), pictures("third", 2)},
		deleted:  []string{"ash/first0.png", "birch/second1.png"},
		queries:  pictures("queries", 3),
		export:   "images",
		labelled: true,
	}
}
