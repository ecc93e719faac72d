package vault

import (
	"bytes"
	"context"
	"encoding/binary"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newConfig(t *testing.T) Config {
	t.Helper()
	dir := t.TempDir()
	config := Config{Store: filepath.Join(dir, "store"), Key: filepath.Join(dir, "test.key")}
	check(t, GenerateKey(config.Key))
	return config
}

func build(t *testing.T, config Config, source table.Source, options Options) *Vault {
	t.Helper()
	v, _, err := Build(t.Context(), config, source, options)
	check(t, err)
	t.Cleanup(func() { v.Close() })
	return v
}

func open(t *testing.T, config Config) *Vault {
	t.Helper()
	v, err := Open(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { v.Close() })
	return v
}

// stranger returns the configuration of a client that has the key but has seen nothing.
func stranger(t *testing.T, config Config) Config {
	config.State = t.TempDir()
	return config
}

// clone returns the configuration of a copy of the store, with a new client.
func clone(t *testing.T, config Config) Config {
	t.Helper()
	copied := stranger(t, config)
	copied.Store = t.TempDir()
	check(t, os.CopyFS(copied.Store, os.DirFS(config.Store)))
	return copied
}

func text(csv string) table.Source {
	return table.Source{Path: "rows.csv", Input: strings.NewReader(csv)}
}

func withID(source table.Source, column string) table.Source {
	source.ID = column
	return source
}

func exported(t *testing.T, v *Vault) string {
	t.Helper()
	var out bytes.Buffer
	check(t, v.ExportCSV(t.Context(), &out))
	return out.String()
}

func queriesOf(t *testing.T, v *Vault, csv string) *knn.Rows {
	t.Helper()
	r, err := table.NewReader(strings.NewReader(csv), table.Source{Path: "queries"}, v.Schema(), table.Queries)
	check(t, err)
	batch, err := r.Read(1 << 20)
	check(t, err)
	return batch.Rows
}

const dimensions = 8

// vectors returns rows around so many centres, which are the same in every call. With one, the rows are Gaussian.
func vectors(seed uint64, rows, clusters int) []float32 {
	random := rand.New(rand.NewPCG(seed, 0))
	values := make([]float32, 0, rows*dimensions)
	for range rows {
		centre := rand.New(rand.NewPCG(0, uint64(random.IntN(clusters))))
		for range dimensions {
			values = append(values, float32(4*centre.NormFloat64()+random.NormFloat64()))
		}
	}
	return values
}

func fvecs(values []float32) []byte {
	var data []byte
	for i := 0; i < len(values); i += dimensions {
		data, _ = binary.Append(binary.LittleEndian.AppendUint32(data, dimensions), binary.LittleEndian, values[i:i+dimensions])
	}
	return data
}

func fileOf(t *testing.T, name string, data []byte) table.Source {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, data, 0o666))
	return table.Source{Path: path}
}

func vectorFile(t *testing.T, values []float32) table.Source {
	return fileOf(t, "rows.fvecs", fvecs(values))
}

// filesIn returns the contents of every file below a directory, by slash-separated name.
func filesIn(t testing.TB, dir string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	tree := os.DirFS(dir)
	check(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = fs.ReadFile(tree, name)
		}
		return err
	}))
	return files
}

// loadRows opens a vault and returns its rows, as a slave does when it starts.
func loadRows(ctx context.Context, config Config, schema *table.Schema) (*table.Batch, table.Report, error) {
	v, err := Open(ctx, config)
	if err != nil {
		return nil, table.Report{}, err
	}
	defer v.Close()
	return v.Rows(ctx, schema, false)
}
