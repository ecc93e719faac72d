package bench

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/hushknn/hushknn/internal/servers"
	"github.com/hushknn/hushknn/table"
)

var readCases = []benchmark{
	{"read/csv/library", 3000, "rows", linear, readTable("csv")},
	{"read/quoted-text/library", 3000, "rows", linear, readTable("text.csv")},
	{"read/gzip/library", 2000, "rows", linear, readTable("csv.gz")},
	{"read/parquet/library", 3000, "rows", linear, readTable("parquet")},
	{"read/xlsx/library", 100, "rows", linear, readTable("xlsx")},
	{"read/postgres/library", 500, "rows", linear, readPostgres},
	{"read/npy/library", 3000, "rows", linear, readVectors("npy")},
	{"read/fvecs/library", 3000, "rows", linear, readVectors("fvecs")},
}

var imageCases = []benchmark{
	{"images/jpeg/library", 2, "images", linear, readImages("jpg", "photo")},
	{"images/png/library", 2, "images", linear, readImages("png", "photo")},
	{"images/tiff/library", 2, "images", linear, readImages("tif", "photo")},
	{"images/webp/library", 2, "images", linear, readImages("webp", "photo")},
	{"images/bmp/library", 2, "images", linear, readImages("bmp", "photo")},
	{"images/gif/library", 2, "images", linear, readImages("gif", "photo")},
	{"images/dicom/library", 2, "images", linear, readImages("dcm", "photo")},
	{"images/xray/library", 2, "images", linear, readImages("jpg", "xray")},
	{"images/xray-paper/library", 2, "images", linear, readImages("jpg", "xray,paper,hybrid")},
	{"images/harris-surf/library", 2, "images", linear, readImages("jpg", "harris-surf")},
}

var byClass = table.Hints{Label: "class"}

func (t *trial) infer(hints table.Hints, paths ...string) *table.Inference {
	return must(table.Infer(t.ctx, each(paths, func(path string) table.Source { return table.Source{Path: path} }), hints))
}

// load reads a source whose rows all have labels, if the schema has any.
func (t *trial) load(path string, schema *table.Schema) *table.Batch {
	batch, _, err := table.Load(t.ctx, table.Source{Path: path}, schema)
	return must(batch, err)
}

func readTable(format string) func(*trial) {
	return func(t *trial) { t.read(table.Source{Path: t.rows("rows."+format, t.n)}) }
}

func (t *trial) read(source table.Source) {
	batch := timed(t, func() *table.Batch { return must(table.Infer(t.ctx, []table.Source{source}, byClass)).Tables[0] })
	wantClasses(each(batch.Labels, rounded), t.n)
	wantDistinct(batch.Rows, 100)
	t.beside("read", source.Path, source.Query)
}

func readPostgres(t *trial) {
	url := servers.Use(t, servers.Postgres)
	conn := must(pgx.Connect(t.ctx, url))
	defer conn.Close(t.ctx)
	must(conn.Exec(t.ctx, "CREATE TABLE rows ("+strings.Join(header, " float8, ")+" int)"))
	file := must(os.Open(t.rows("rows.csv", t.n)))
	defer file.Close()
	must(conn.PgConn().CopyFrom(t.ctx, file, "COPY rows FROM STDIN (FORMAT csv, HEADER)"))
	t.read(table.Source{Path: url, Query: "SELECT * FROM rows"})
}

func readVectors(format string) func(*trial) {
	return func(t *trial) {
		path := t.rows("rows."+format, t.n)
		rows := timed(t, func() *table.Inference { return t.infer(table.Hints{}, path) }).Tables[0].Rows
		want("rows", rows.Len(), t.n)
		wantDistinct(rows, 100)
		t.beside("read", path, "")
	}
}

// readImages times extraction with the features' model already fitted, as when a site starts.
func readImages(format, features string) func(*trial) {
	return func(t *trial) {
		schema, _, err := table.InferSchema(t.ctx, table.Source{Path: t.pictures(format, scenes)}, table.Hints{Features: features})
		check(err)
		dir := t.pictures(format, t.n)
		batch := timed(t, func() *table.Batch { return t.load(dir, schema) })
		want("images", batch.Rows.Len(), t.n)
		wantDistinct(batch.Rows, scenes/classes)
		t.beside("images", must(filepath.Glob(filepath.Join(dir, "*", "*")))...)
	}
}
