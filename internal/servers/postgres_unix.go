//go:build unix

package servers

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// Postgres runs an empty database that listens only on a socket of its own.
// It writes dates in an unusual style and zone, so that no client can rely on the usual ones.
func Postgres() (_ *Server, err error) {
	const password = "s3cr3t-w0rd"
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		return nil, &exec.Error{Name: "initdb", Err: exec.ErrNotFound}
	}
	dir, err := os.MkdirTemp("", "pg")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			os.RemoveAll(dir)
		}
	}()
	passwordFile := filepath.Join(dir, "password")
	if err := os.WriteFile(passwordFile, []byte(password), 0o600); err != nil {
		return nil, err
	}
	owner, err := handOver(dir, passwordFile)
	if err != nil {
		return nil, err
	}

	run := func(program string, args ...string) error {
		cmd := exec.Command(filepath.Join(filepath.Dir(found[0]), program), append(args, "-D", filepath.Join(dir, "data"))...)
		cmd.Dir = dir
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: owner}
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", program, err, out)
		}
		return nil
	}
	if err := run("initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-U", "reader", "-A", "scram-sha-256", "--pwfile", passwordFile); err != nil {
		return nil, err
	}
	options := "-F -h '' -p 5432 -c DateStyle=German -c TimeZone=Asia/Tokyo -k " + dir
	if err := run("pg_ctl", "start", "-l", filepath.Join(dir, "log"), "-o", options); err != nil {
		return nil, err
	}
	return &Server{
		URL:  "postgres://reader@/postgres?port=5432&host=" + dir,
		Env:  map[string]string{"PGPASSWORD": password},
		Stop: func() error { return errors.Join(run("pg_ctl", "stop", "-m", "immediate"), os.RemoveAll(dir)) },
	}, nil
}

// handOver gives root's files to the postgres account, since the server will
// not run as root, and returns that account. For other users it returns nil.
func handOver(paths ...string) (*syscall.Credential, error) {
	if os.Getuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		return nil, fmt.Errorf("%w: %w", exec.ErrNotFound, err)
	}
	uid, _ := strconv.Atoi(account.Uid)
	gid, _ := strconv.Atoi(account.Gid)
	for _, path := range paths {
		err = errors.Join(err, os.Chown(path, uid, gid))
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, err
}
