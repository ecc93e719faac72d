package optionnames

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var libraries = []string{"ecdh", "imaging", "internal", "knn", "protocol", "table", "vault"}

// notLibraries lie among them, but hold command lines or generate code.
var notLibraries = []string{"internal/command", "internal/servers", "internal/asm"}

const root = "../../.."

// parse visits the files under some folders of the repository, but for tests and generated code.
func parse(t *testing.T, folders []string, visit func(*token.FileSet, *ast.File)) {
	t.Helper()
	files := token.NewFileSet()
	for _, folder := range folders {
		err := filepath.WalkDir(filepath.Join(root, folder), func(path string, _ fs.DirEntry, err error) error {
			for _, skipped := range notLibraries {
				if path == filepath.Join(root, skipped) {
					return fs.SkipDir
				}
			}
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(files, path, nil, parser.ParseComments)
			if err == nil && !ast.IsGenerated(file) {
				visit(files, file)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// literals visits the strings under some folders. It leaves out imports, and panics, which only a programmer reads.
func literals(t *testing.T, folders []string, visit func(at token.Position, text string)) {
	t.Helper()
	parse(t, folders, func(files *token.FileSet, file *ast.File) {
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.ImportSpec:
				return false
			case *ast.CallExpr:
				name, isName := node.Fun.(*ast.Ident)
				return !isName || name.Name != "panic"
			case *ast.BasicLit:
				if node.Kind == token.STRING {
					text, _ := strconv.Unquote(node.Value)
					visit(files.Position(node.Pos()), text)
				}
			}
			return true
		})
	})
}

var identifier = regexp.MustCompile(`\b([A-Z][a-z]\w*|ecdh|imaging|knn|protocol|table|vault)\.[A-Z]\w*`)

// forProgrammers are named only in text that no command can print: the placeholders of secrets, and an error about
// a misused API.
var forProgrammers = []string{"ecdh.Channel", "ecdh.PrivateKey", "ecdh.Secret", "ecdh.Stream", "table.Load"}

func TestEveryOptionInALibrarysMessageHasASpelling(t *testing.T) {
	names := ForProgram("master")
	var seen int
	literals(t, libraries, func(at token.Position, text string) {
		seen += len(identifier.FindAllString(text, -1))
		for _, left := range identifier.FindAllString(names.Replace(text), -1) {
			if slices.Contains(forProgrammers, left) {
				continue
			}
			t.Errorf("%s: %s would reach users as it is; add it to the spellings, and write it bare", at, left)
		}
	})
	if seen == 0 {
		t.Error("the scan found no option in any message")
	}
}

var flag = regexp.MustCompile(`(gdcmconv )?--[a-z][a-z-]*`)

func TestNoLibraryNamesAFlag(t *testing.T) {
	literals(t, libraries, func(at token.Position, text string) {
		for _, match := range flag.FindAllStringSubmatch(text, -1) {
			if match[1] == "" { // gdcmconv is another project's program
				t.Errorf("%s names %s; name the Go option, or let the command add the hint", at, match[0])
			}
		}
	})
}

func TestEverySpellingIsOfARealOptionAndARealFlag(t *testing.T) {
	declared := map[string]bool{}
	parse(t, libraries, func(_ *token.FileSet, file *ast.File) {
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.TypeSpec:
				if structure, ok := node.Type.(*ast.StructType); ok {
					for _, field := range structure.Fields.List {
						for _, name := range field.Names {
							declared[node.Name.Name+"."+name.Name] = true
						}
					}
				}
			case *ast.ValueSpec:
				declared[file.Name.Name+"."+node.Names[0].Name] = true
			case *ast.FuncDecl:
				declared[ownerOf(file, node)+"."+node.Name.Name] = true
			}
			return true
		})
	})
	for option, name := range ForProgram("master") {
		if !declared[option] || name == "" {
			t.Errorf("%s, spelt %q, is in no library or has no flag", option, name)
		}
	}

	inCommands := map[string]bool{}
	literals(t, []string{"cmd"}, func(_ token.Position, text string) { inCommands[text] = true })
	for option, s := range spellings {
		for _, match := range regexp.MustCompile(`--([a-z-]+)`).FindAllStringSubmatch(s.flag+" "+s.inSlave, -1) {
			if !inCommands[match[1]] {
				t.Errorf("%s is spelt %s, which no command has", option, match[0])
			}
		}
	}
}

// ownerOf returns a method's type, or a function's package.
func ownerOf(file *ast.File, function *ast.FuncDecl) string {
	if function.Recv == nil {
		return file.Name.Name
	}
	receiver := function.Recv.List[0].Type
	if pointer, ok := receiver.(*ast.StarExpr); ok {
		receiver = pointer.X
	}
	if name, ok := receiver.(*ast.Ident); ok {
		return name.Name
	}
	return ""
}

func TestEachInterfaceHasItsOwnNames(t *testing.T) {
	const message = "set Config.State, or (Source.Decimal) and Hints.Regress."
	for got, want := range map[string]string{
		ForProgram("vault").Replace(message): "set --state, or (--decimal) and --regress.",
		ForProgram("slave").Replace(message): "set --vault-state, or (--decimal) and --regress.",
		ForHTTP().Replace(message):           "set --state, or (the decimal parameter) and --regress.",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestUsersOwnNamesAreLeftAlone(t *testing.T) {
	const message = `column "Source.ID" of Source.ID.csv, in /data/Config.State, old-Config.Key, Config.Store/x or MyHints.Label`
	if got := ForProgram("master").Replace(message); got != message {
		t.Errorf("got %q", got)
	}
}
