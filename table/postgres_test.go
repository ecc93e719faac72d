package table

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/internal/servers"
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
	if refused(t, err, "authentication failed"); strings.Contains(err.Error(), testPassword) {
		t.Errorf("the error shows the password: %v", err)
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
		if refused(t, err, "the database URL"); strings.Contains(fmt.Sprint(err, source), testPassword) {
			t.Errorf("%s shows the password: %v", form, err)
		}
	}
}
