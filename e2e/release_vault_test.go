//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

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
