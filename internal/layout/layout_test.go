// Package layout_test holds the repository to the import rules of docs/architecture.md.
package layout_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/hushknn/hushknn/"

// mayImport lists, for each top-level folder, the others that it may import.
var mayImport = map[string][]string{
	"ecdh":        {},
	"knn":         {"internal"},
	"internal":    {"knn"},
	"imaging":     {"internal", "knn"},
	"table":       {"internal", "knn", "imaging"},
	"vault":       {"internal", "knn", "imaging", "table"},
	"protocol":    {"internal", "knn", "imaging", "table", "ecdh"},
	"cmd":         {"internal", "knn", "imaging", "table", "ecdh", "protocol", "vault"},
	"experiments": {"internal", "knn", "imaging", "table", "ecdh", "protocol", "vault"},
	"e2e":         {},
}

// mustNotImport narrows that for the packages in or under a folder.
var mustNotImport = map[string][]string{
	"protocol/internal/mesh": {"knn", "table", "protocol/internal/scheme", "protocol/internal/site"},
	"protocol/internal/site": {"protocol/internal/mesh", "protocol/internal/scheme"},
	"internal/mpc":           {"knn"},
}

func within(name, folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }

// objection says why a package may not import another, or returns "". Both are named from the top of the repository.
func objection(from, to string) string {
	top, _, _ := strings.Cut(from, "/")
	otherTop, _, _ := strings.Cut(to, "/")
	if top != otherTop && !slices.Contains(mayImport[top], otherTop) {
		return otherTop + " does not lie beneath " + top
	}
	forTests := strings.HasSuffix(from, "test")
	if strings.HasPrefix(from, to+"/internal/") && !forTests {
		return "a package's internals lie beneath it"
	}
	for folder, forbidden := range mustNotImport {
		if within(from, folder) && slices.ContainsFunc(forbidden, func(f string) bool { return within(to, f) }) {
			return folder + " is to know nothing of it"
		}
	}
	return ""
}

// imports visits what each file of the repository imports, but for tests.
func imports(t *testing.T, visit func(file, imported string)) {
	t.Helper()
	repository := os.DirFS("../..")
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(repository, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			visit(name, imported)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestImportsRunOneWay(t *testing.T) {
	var seen int
	imports(t, func(file, imported string) {
		to, ours := strings.CutPrefix(imported, module)
		if !ours {
			return
		}
		seen++
		if why := objection(path.Dir(file), to); why != "" {
			t.Errorf("%s imports %s: %s", file, to, why)
		}
	})
	if seen == 0 {
		t.Errorf("nothing imports from %s; has the module another name?", module)
	}
}

// Executing a template makes the linker keep every exported method, which adds about 8 MB to a command.
func TestTheCommandsUseNoTemplates(t *testing.T) {
	imports(t, func(file, imported string) {
		if strings.HasSuffix(imported, "/template") && !within(file, "experiments") {
			t.Errorf("%s imports %s", file, imported)
		}
	})
}

func TestTheRulesRefuseWhatTheyShould(t *testing.T) {
	for _, line := range []string{
		"internal/disk table", "internal/dataset protocol", "internal/seal vault", "vault protocol", "protocol vault",
		"knn table", "experiments cmd/internal/cli", "cmd/master experiments/internal/report", "unlisted knn",
		"vault/internal/store vault", "protocol/internal/mesh/frame knn",
	} {
		from, to, _ := strings.Cut(line, " ")
		if objection(from, to) == "" {
			t.Errorf("%s may import %s", from, to)
		}
	}
}
