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
	{name: "read/csv/library", small: 3000, unit: "rows", order: linear, run: readTable("csv")},
	{name: "read/quoted-text/library", small: 3000, unit: "rows", order: linear, run: readTable("text.csv")},
	{name: "read/gzip/library", small: 2000, unit: "rows", order: linear, run: readTable("csv.gz")},
	{name: "read/parquet/library", small: 3000, unit: "rows", order: linear, run: readTable("parquet")},
	{name: "read/xlsx/library", small: 100, unit: "rows", order: linear, run: readTable("xlsx")},
	{name: "read/postgres/library", small: 500, unit: "rows", order: linear, run: readPostgres},
	{name: "read/npy/library", small: 3000, unit: "rows", order: linear, run: readVectors("npy")},
	{name: "read/fvecs/library", small: 3000, unit: "rows", order: linear, run: readVectors("fvecs")},
}

var imageCases = []benchmark{
	{name: "images/jpeg/library", small: 2, unit: "images", order: linear, run: readImages("jpg", "photo")},
	{name: "images/png/library", small: 2, unit: "images", order: linear, run: readImages("png", "photo")},
	{name: "images/tiff/library", small: 2, unit: "images", order: linear, run: readImages("tif", "photo")},
	{name: "images/webp/library", small: 2, unit: "images", order: linear, run: readImages("webp", "photo")},
	{name: "images/bmp/library", small: 2, unit: "images", order: linear, run: readImages("bmp", "photo")},
	{name: "images/gif/library", small: 2, unit: "images", order: linear, run: readImages("gif", "photo")},
	{name: "images/dicom/library", small: 2, unit: "images", order: linear, run: readImages("dcm", "photo")},
	{name: "images/xray/library", small: 2, unit: "images", order: linear, run: readImages("jpg", "xray")},
	{name: "images/xray-paper/library", small: 2, unit: "images", order: linear, run: readImages("jpg", "xray,paper,hybrid")},
	{name: "images/harris-surf/library", small: 2, unit: "images", order: linear, run: readImages("jpg", "harris-surf")},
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
