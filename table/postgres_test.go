//go:build unix

package table

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const testPassword = "s3cr3t-w0rd"

// startPostgres runs a server that listens only on a socket of its own, and returns its URL.
func startPostgres(t *testing.T) string {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		t.Skip("PostgreSQL is not installed")
	}
	dir, err := os.MkdirTemp("", "pg") // t.TempDir is closed to other users
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	passwordFile := save(t, dir, "password", testPassword).Path

	var as *syscall.Credential
	if os.Getuid() == 0 { // the server will not run as root
		account, err := user.Lookup("postgres")
		if err != nil {
			t.Skip(err)
		}
		uid, _ := strconv.Atoi(account.Uid)
		gid, _ := strconv.Atoi(account.Gid)
		as = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		for _, path := range []string{dir, passwordFile} {
			if err := os.Chown(path, uid, gid); err != nil {
				t.Fatal(err)
			}
		}
	}
	run := func(program string, args ...string) {
		cmd := exec.Command(filepath.Join(filepath.Dir(found[0]), program), append(args, "-D", filepath.Join(dir, "data"))...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: as}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", program, err, out)
		}
	}
	run("initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-U", "reader", "-A", "scram-sha-256", "--pwfile", passwordFile)
	run("pg_ctl", "start", "-l", filepath.Join(dir, "log"), "-o", "-F -h '' -p 5432 -c DateStyle=German -c TimeZone=Asia/Tokyo -k "+dir)
	t.Cleanup(func() { run("pg_ctl", "stop", "-m", "immediate") })
	return "postgres://reader@/postgres?port=5432&host=" + dir
}

func TestPostgres(t *testing.T) {
	t.Setenv("PGPASSWORD", testPassword)
	url := startPostgres(t)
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
	refused(t, inferError(t, byClass, query("")), "--sql")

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
