package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/hushknn/hushknn/internal/servers"
	"github.com/hushknn/hushknn/table/internal/cell"
)

const testPassword = "s3cr3t-w0rd"

func TestPostgres(t *testing.T) {
	url := servers.Use(t, servers.Postgres)
	query := func(sql string) Source { return Source{Path: url, Query: sql} }

	sameAsClean(t, query(`SELECT * FROM (VALUES
		(70, 1250.5::numeric, 'icu', '2024-01-31 00:00Z'::timestamptz, true, 'sick'),
		(21, 0.25, 'day unit', '2024-02-29 00:00Z', false, 'well'),
		(45, NULL, 'icu', '2023-12-01 00:00Z', false, 'well'),
		(-3, 7, NULL, '2024-03-15 00:00Z', true, 'sick')) AS t(age, dose, ward, seen, smoker, class);`))

	const series = "SELECT %s AS x, 'icu' AS ward, 'a' AS class FROM generate_series(1, %d) AS i"
	_, batch := readAs(t, query(fmt.Sprintf(series, "i / 3::float8", 50_000)), Data)
	equal(t, "last row", numbersOf(batch)[49_999], 50_000.0/3)
	_, batch = readAs(t, query(fmt.Sprintf(series, "i", 0)), Data)
	equal(t, "rows of an empty result", batch.Rows.Len(), 0)

	refused(t, inferError(t, byClass, query(fmt.Sprintf(series, "1 / (40000 - i)", 50_000))), "division by zero")
	dying := "CASE WHEN i = 40000 THEN pg_terminate_backend(pg_backend_pid())::int ELSE i END"
	refused(t, inferError(t, byClass, query(fmt.Sprintf(series, dying, 50_000))), "terminating connection")
	refused(t, inferError(t, byClass, query("SELECT * FROM absent")), "absent")
	refused(t, inferError(t, byClass, query("CREATE TABLE t (x int)")), "read-only")
	refused(t, inferError(t, byClass, query("")), "Source.Query")

	t.Setenv("PGPASSWORD", "wrong-"+testPassword)
	err := inferError(t, byClass, query("SELECT 1"))
	refused(t, err, "authentication failed")
	if strings.Contains(err.Error(), testPassword) {
		t.Errorf("the error shows the password: %v", err)
	}
}

// execute runs statements that set a database up.
func execute(t *testing.T, url, statements string) {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if err := conn.Exec(t.Context(), statements).Close(); err != nil {
		t.Fatal(err)
	}
}

func TestPostgresTypes(t *testing.T) {
	url := servers.Use(t, servers.Postgres)
	execute(t, url, `CREATE TYPE grade AS ENUM ('1', '2'); CREATE DOMAIN wait AS interval;
		ALTER ROLE reader SET IntervalStyle = sql_standard; ALTER ROLE reader SET extra_float_digits = -5`)
	for _, c := range []struct {
		value string
		kind  cell.Kind
		want  string
	}{
		{value: "7::smallint", kind: cell.Number, want: "7"},
		{value: "0.1::real", kind: cell.Number, want: "0.1"},
		{value: "1 / 3::float8", kind: cell.Number, want: "0.3333333333333333"},
		{value: "1.250", kind: cell.Number, want: "1.250"},
		{value: "(-1234567.5)::money", kind: cell.Number, want: "-1234567.50"},
		{value: "time '09:30:00.25'", kind: cell.Number, want: "34200.25"},
		{value: "timetz '01:00+02'", kind: cell.Number, want: "82800"},
		{value: "timetz '23:00-02'", kind: cell.Number, want: "3600"},
		{value: "interval '-1 day +2 hours'", kind: cell.Number, want: "-79200"},
		{value: "interval '1 year 2 months 0.5 seconds'", kind: cell.Number, want: "36741600.5"},
		{value: "'90 minutes'::wait", kind: cell.Number, want: "5400"},
		{value: "NULL::interval", kind: cell.Number, want: ""},
		{value: "date '1969-12-31'", kind: cell.Date, want: "1969-12-31"},
		{value: "timestamp '1999-12-31 09:30:00.5'", kind: cell.Date, want: "1999-12-31 09:30:00.5"},
		{value: "timestamptz '2024-01-31 09:30+02'", kind: cell.Date, want: "2024-01-31 07:30:00+00"},
		{value: "false", kind: cell.Boolean, want: "false"},
		{value: "NULL::boolean", kind: cell.Boolean, want: ""},
		{value: "'007'::varchar", kind: cell.Category, want: "007"},
		{value: "'2'::grade", kind: cell.Category, want: "2"},
		{value: "ARRAY['a', 'b']", kind: "", want: "{a,b}"},
	} {
		declared, cells := firstRowOf(t, Source{Path: url, Query: "SELECT " + c.value})
		equalAll(t, c.value, declared, c.kind)
		equalAll(t, c.value, cells, c.want)
	}
	_, cells := firstRowOf(t, Source{Path: url + "&application_name=me@site:1", Query: "SHOW application_name"})
	equalAll(t, "application", cells, "me@site:1")
}

func TestPostgresVectors(t *testing.T) {
	url := servers.Use(t, servers.Postgres)
	query := func(values string) Source {
		return Source{Path: url, Query: "SELECT 5 AS age, v, 'a' AS class FROM (VALUES " + values + ") AS t(v)"}
	}
	// This stands in for the type of pgvector, which few servers have. Only its name and its text matter.
	execute(t, url, `CREATE TYPE vector;
		CREATE FUNCTION vector_in(cstring) RETURNS vector LANGUAGE internal STRICT AS 'textin';
		CREATE FUNCTION vector_out(vector) RETURNS cstring LANGUAGE internal STRICT AS 'textout';
		CREATE TYPE vector (INPUT = vector_in, OUTPUT = vector_out, LIKE = text)`)

	for values, tenth := range map[string]float64{
		"('{0.1,2}'::real[]), ('[0:1]={3,-4}')": float64(float32(0.1)),
		"('[0.1,2]'::vector), ('[3,-4]')":       float64(float32(0.1)),
		"('{0.1,2}'::float8[]), ('{3,-4}')":     0.1,
		"('{0.1,2}'::numeric[]), ('{3,-4}')":    0.1,
	} {
		in := mustInfer(t, byClass, query(values))
		equalAll(t, values, numbersOf(in.Tables[0]), tenth, 2, 3, -4)
		equalAll(t, "classes", in.Schema.Classes, "a")
		r, err := Open(t.Context(), query(values), in.Schema, Queries)
		if err != nil {
			t.Fatal(err)
		}
		queries, err := r.Read(2)
		if err := errors.Join(err, r.Close()); err != nil {
			t.Fatal(err)
		}
		equalAll(t, values, numbersOf(queries), tenth, 2, 3, -4)
	}

	for second, words := range map[string]string{
		"'{1}'":       "has length 1",
		"NULL":        "missing vector",
		"'{}'":        "missing vector",
		"'{1,NULL}'":  "flat list",
		"'{{1},{2}}'": "flat list",
	} {
		values := "('{1,2}'::real[]), (" + second + ")"
		refused(t, inferError(t, byClass, query(values)), `row 2, column "v"`, words)
		schema := mustInfer(t, Hints{Label: "class", Ignore: []string{"v"}}, query(values)).Schema
		batch, _, err := Load(t.Context(), query(values), schema)
		if err != nil {
			t.Fatal(err)
		}
		equalAll(t, "ages", numbersOf(batch), 5, 5)
	}

	two := Source{Path: url, Query: "SELECT '{1}'::real[] AS a, '{2}'::real[] AS b"}
	refused(t, inferError(t, Hints{Ignore: []string{"a"}}, two), `"a", "b"`, "select only one")
	refused(t, inferError(t, Hints{}, Source{Path: url, Query: "SELECT '{1}'::real[] WHERE false"}), "no rows")
}

func TestFetchedResultReadsAlikeEachTime(t *testing.T) {
	source := Source{
		Path:  servers.Use(t, servers.Postgres),
		Query: "SELECT random() AS x, NULL AS gap, time '00:01' AS start, repeat('a', 300) AS class FROM generate_series(1, 40000)",
	}
	fetched, release, err := source.Fetch(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	first := numbersOf(mustInfer(t, byClass, fetched).Tables[0])
	equal(t, "numbers", len(first), 80_000)
	equal(t, "last number", first[79_999], 60)
	equal(t, "same numbers", slices.Equal(numbersOf(mustInfer(t, byClass, fetched).Tables[0]), first), true)
	declared, _ := firstRowOf(t, fetched)
	equalAll(t, "declared", declared, cell.Number, cell.Category, cell.Number, cell.Category)
}

func TestAtSignInParameterIsNoPassword(t *testing.T) {
	for _, start := range []string{"reader@db.invalid:5432/db", "db.invalid:5432/db", "reader@db.invalid:5432", "[::1]:1,b.invalid:2/"} {
		url := "postgres://" + start + "?application_name=me@site"
		equal(t, "name", Source{Path: url}.String(), url)
	}
	for _, rest := range []string{"reader:a/b?c=d@db.invalid/db", "reader:12?c=d@db.invalid/db", "reader:a@db.invalid:1/db?c=d@e"} {
		equal(t, rest, Source{Path: "postgres://" + rest}.String(), "the database URL")
	}
}

func TestPasswordInURLIsRefusedUnseen(t *testing.T) {
	socket := "host=" + t.TempDir()
	for _, form := range []string{
		"postgres://reader:%s@/db?", "postgres://reader:1/%s@/db?", "postgresql:///db?password=%s&",
		"postgres:///db?pass%%77ord=%s&", "postgress://reader:%s@/db?",
	} {
		source := Source{Path: fmt.Sprintf(form, testPassword) + socket, Query: "SELECT 1"}
		err := inferError(t, byClass, source)
		refused(t, err, "the database URL")
		if strings.Contains(fmt.Sprint(err, source), testPassword) {
			t.Errorf("%s shows the password: %v", form, err)
		}
	}
}
