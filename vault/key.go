package vault

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/internal/seal"
)

const (
	keyPrefix  = "hushknn-vault-key-1:"
	keyComment = "# A hushknn vault key. Keep it secret and keep a copy: nothing else opens the vault.\n"
)

var errNoKey = errors.New("there is no key file")

// GenerateKey writes a new key to a file that only its owner can read. It never overwrites one.
func GenerateKey(path string) error {
	secret := seal.GenerateKey()
	err := disk.CreateSecret(path, []byte(keyComment+keyPrefix+hex.EncodeToString(secret[:])+"\n"))
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, and a vault may depend on it; choose another name", path)
	}
	return err
}

// readKey refuses a file that other users can read.
func readKey(path string) (secret seal.Key, err error) {
	file, err := disk.ReadSecret(path)
	if errors.Is(err, fs.ErrNotExist) {
		return secret, fmt.Errorf("%w %s; vault.GenerateKey makes one for a new vault", errNoKey, path)
	} else if err != nil {
		return secret, err
	}
	secret, err = parseKey(file)
	if err != nil {
		return secret, fmt.Errorf("%s is not a vault key: %w", path, err)
	}
	return secret, nil
}

func parseKey(file []byte) (secret seal.Key, err error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return secret, err
	}
	keys := regexp.MustCompile(keyPrefix+`([[:xdigit:]]{64})\b`).FindAllSubmatch(text, -1)
	if len(keys) != 1 {
		return secret, fmt.Errorf("it needs one line of %q and 64 hexadecimal digits", keyPrefix)
	}
	_, err = hex.Decode(secret[:], keys[0][1])
	return secret, err
}

// A placeholder makes the struct that embeds it print as a word, by value or by pointer. A Vault cannot have the method
// itself, since a receiver that is a value would copy its atomic fields.
type placeholder struct{}

// Format implements [fmt.Formatter].
func (placeholder) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "(vault)") }
