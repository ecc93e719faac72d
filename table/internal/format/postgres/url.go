package postgres

import (
	"net/url"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
)

// IsURL reports whether a path is a URL, of any scheme.
func IsURL(path string) bool { return strings.Contains(path, "://") }

// Name returns what messages call a URL. It never holds a password.
func Name(address string) string {
	if holdsPassword(address) {
		return "the database URL"
	}
	return address
}

// The parts of a URL that has no password.
const (
	userPart     = `[^:@/?]*@`
	hostPart     = `(\[[^\]@/?]*\]|[^:@/?,]*)(:\d*)?`
	hostsPart    = hostPart + `(,` + hostPart + `)*`
	databasePart = `/[^@?]*`
)

// plainStart matches what follows the scheme, as far as the value of the first parameter, if that has no password.
// It needs a user or a slash. Without either, the driver takes all before a later @ for a user and a password.
var plainStart = cell.Pattern(`^(` + userPart + hostsPart + `|(` + userPart + `)?` + hostsPart + databasePart + `)\?\w+=`)

// holdsPassword errs towards yes, since a password may hold anything that would upset a URL's parser.
// A colon with an @ anywhere after it marks one, unless that @ is plainly among the parameters.
func holdsPassword(address string) bool {
	_, rest, _ := strings.Cut(address, "://")
	credentials := rest[:max(0, strings.LastIndexByte(rest, '@'))]
	if strings.Contains(credentials, ":") && !plainStart().MatchString(rest) {
		return true
	}
	if plain, err := url.PathUnescape(rest); err == nil {
		rest = plain
	}
	return strings.Contains(strings.ToLower(rest), "password=")
}
