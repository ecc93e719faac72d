package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgservicefile"
	"github.com/jackc/pgx/v5/pgconn"
)

// A database is a PostgreSQL server, or several that are tried in turn.
type database struct {
	config   *pgconn.Config
	verified bool // whether some host gets verify-full by default, and not by the user's choice
}

// parseDatabase reads a URL as libpq does, but for one default. Unless the user
// has set sslmode, a host on another machine must prove its name over TLS.
// libpq would accept any certificate, and then try plain text.
func parseDatabase(address string) (*database, error) {
	config, err := pgconn.ParseConfig(address)
	if err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	db := &database{config: config}
	if chosenSSLMode(address) != "" {
		return db, nil
	}

	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	var attempts []*pgconn.FallbackConfig
	for _, attempt := range append([]*pgconn.FallbackConfig{first}, config.Fallbacks...) {
		switch {
		case isThisMachine(attempt.Host):
			attempts = append(attempts, attempt)
		case attempt.TLSConfig != nil:
			attempt.TLSConfig.InsecureSkipVerify = false
			attempt.TLSConfig.ServerName = attempt.Host
			attempts = append(attempts, attempt)
			db.verified = true
		}
	}
	if len(attempts) == 0 {
		return nil, errors.New("the database URL turns TLS off without saying so plainly; write sslmode=disable")
	}
	config.Host = attempts[0].Host
	config.Port = attempts[0].Port
	config.TLSConfig = attempts[0].TLSConfig
	config.Fallbacks = attempts[1:]
	return db, nil
}

// isThisMachine reports whether a host is a Unix socket or on loopback.
func isThisMachine(host string) bool {
	network, _ := pgconn.NetworkAddress(host, 0)
	ip, err := netip.ParseAddr(host)
	return network == "unix" || strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// chosenSSLMode returns the sslmode that the user has set, or "". pgconn does
// not tell a chosen "prefer" from its default, so this looks in the same places
// and in the same order: the URL, the service file, the environment.
func chosenSSLMode(address string) string {
	parameters := urlParameters(address)
	if mode, set := parameters["sslmode"]; set {
		return mode
	}
	if mode, set := serviceSettings(parameters)["sslmode"]; set {
		return mode
	}
	return os.Getenv("PGSSLMODE")
}

// urlParameters returns what follows the question mark. net/url cannot read a URL that has several hosts.
func urlParameters(address string) map[string]string {
	parameters := map[string]string{}
	_, query, _ := strings.Cut(address, "?")
	for pair := range strings.SplitSeq(query, "&") {
		key, value, _ := strings.Cut(pair, "=")
		// pgconn has already refused a bad escape.
		key, _ = url.PathUnescape(strings.TrimSpace(key))
		value, _ = url.PathUnescape(strings.TrimSpace(value))
		parameters[key] = value
	}
	return parameters
}

// serviceSettings returns the settings of the service that a URL or the environment names, if any.
func serviceSettings(parameters map[string]string) map[string]string {
	name := cmp.Or(parameters["service"], os.Getenv("PGSERVICE"))
	if name == "" {
		return nil
	}
	// pgconn has already reported a file or a service that cannot be read.
	home, _ := os.UserHomeDir()
	path := cmp.Or(parameters["servicefile"], os.Getenv("PGSERVICEFILE"), filepath.Join(home, ".pg_service.conf"))
	file, err := pgservicefile.ReadServicefile(path)
	if err != nil {
		return nil
	}
	service, err := file.GetService(name)
	if err != nil {
		return nil
	}
	return service.Settings
}

// connect opens a connection. If the default of verify-full is what stopped it, the error says what to do.
func (db *database) connect(ctx context.Context) (*pgconn.PgConn, error) {
	conn, err := pgconn.ConnectConfig(ctx, db.config)
	if err == nil || !db.verified {
		return conn, err
	}
	var unverified *tls.CertificateVerificationError
	if errors.As(err, &unverified) || strings.Contains(err.Error(), "tls error") { // pgconn has no type for a refusal of TLS
		return nil, fmt.Errorf("%w; a server on another machine must show a TLS certificate for its name: "+
			"give its authority's certificate with sslrootcert=FILE in the URL or with PGSSLROOTCERT, "+
			"or accept the risk with sslmode=require (unverified) or sslmode=disable (plain text)", err)
	}
	return nil, err
}
