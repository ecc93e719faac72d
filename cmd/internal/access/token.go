package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/hushknn/hushknn/internal/disk"
)

// TokenVariable may hold a token. No flag does, since other users can read a command line.
const TokenVariable = "HUSHKNN_TOKEN"

// minTokenLength keeps a token out of reach of guessing.
const minTokenLength = 16

// A Token is a bearer token. It prints as a placeholder; convert it to a string to use it.
type Token string

// Format hides the token from every verb.
func (Token) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[token]") }

func generateToken() Token {
	var secret [32]byte
	rand.Read(secret[:])
	return Token(hex.EncodeToString(secret[:]))
}

// check refuses a token that could be guessed, or that a header could not carry.
func (t Token) check() error {
	if len(t) < minTokenLength || strings.ContainsFunc(string(t), notInToken) {
		return fmt.Errorf("a token is at least %d ASCII characters with no spaces; 'openssl rand -hex 32' makes one", minTokenLength)
	}
	return nil
}

func notInToken(r rune) bool { return r <= ' ' || r > '~' }

// A tokenHash stands for a token in comparisons, so that their timing tells nothing of its characters or its length.
type tokenHash [sha256.Size]byte

func (t Token) hash() tokenHash { return sha256.Sum256([]byte(t)) }

// GivenToken returns the token in a file or, if none is named, in the environment. It is empty if neither gives one.
func GivenToken(path string) (Token, error) {
	if path == "" {
		return Token(strings.TrimSpace(os.Getenv(TokenVariable))), nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := parseToken(text)
	if token == "" {
		return "", fmt.Errorf("%s is empty; 'openssl rand -hex 32' makes a token", path)
	}
	return token, nil
}

func parseToken(text []byte) Token {
	return Token(strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")))
}

// privateTokenPath returns the file of this user's private token, whether or not it exists.
func privateTokenPath() (string, error) {
	folder, err := os.UserConfigDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(folder, "hushknn", "token"), nil
}

// FindPrivateToken returns this user's private token. It is empty if the user has none, or no home to keep one in.
func FindPrivateToken() (Token, error) {
	path, err := privateTokenPath()
	if err != nil {
		return "", nil
	}
	if _, err := os.Stat(path); err != nil {
		return "", nil
	}
	text, err := disk.ReadSecret(path)
	if err != nil {
		return "", err
	}
	token := parseToken(text)
	if token.check() != nil {
		return "", fmt.Errorf("%s holds no token; delete it, and the server's next start or reload makes a new one", path)
	}
	return token, nil
}

// errNoHome reports that the user has no private token, and nowhere to write one.
var errNoHome = errors.New("cannot keep a private token in this user's configuration directory")

// ensurePrivateToken returns this user's private token, and makes it if there is none. Processes that call it at the
// same moment all get the same one.
func ensurePrivateToken() (Token, error) {
	token, err := FindPrivateToken()
	if token != "" || err != nil {
		return token, err
	}
	if err := createPrivateToken(); err != nil {
		return "", fmt.Errorf("%w: %w; set HOME or XDG_CONFIG_HOME to a directory that this user can write "+
			"(in a systemd unit: StateDirectory=hushknn and Environment=HOME=/var/lib/hushknn)", errNoHome, err)
	}
	return FindPrivateToken()
}

// createPrivateToken writes the token's file, unless another process has. The lock keeps writers apart. Readers need
// none, because the file takes its name only when it is whole.
func createPrivateToken() error {
	path, err := privateTokenPath()
	if err != nil {
		return err
	}
	if err := disk.MakeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return disk.Replace(path, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, string(generateToken()))
		return err
	})
}
