package access

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/hushknn/hushknn/internal/disk"
)

// Unlimited is the quota of a caller who has none.
const Unlimited = -1

const (
	// maxNameLength is the most that the sites' audit lines take.
	maxNameLength = 64
	// maxNamedBytes bounds a file of named tokens, at some 700 of them. [disk.ReadSecret] reads no further.
	maxNamedBytes = 64 << 10
)

// A Caller is whoever sent a request, as far as its token tells.
type Caller struct {
	// Name is empty unless the token is a named one.
	Name string
	// Quota is how many queries the caller may ask in a UTC day, or Unlimited.
	Quota int
}

// CheckMayMonitor refuses a caller who may not read a federation's metrics, which count what others have asked. Of the
// named tokens only those with a quota of 0 may, so that a monitor can be given one with which it cannot ask.
func (c Caller) CheckMayMonitor() error {
	if c.Name != "" && c.Quota != 0 {
		return errors.New("the metrics count everyone's queries, so they need the server's own token, or a named one with a quota of 0")
	}
	return nil
}

// NamedTokens are those of a file, which has a line "NAME QUOTA TOKEN" for each. A word that starts with # starts a
// comment. The file may list none, as the zero value does.
type NamedTokens struct {
	callers map[tokenHash]Caller
}

// ReadNamedTokens reads a file that no other user can. Its errors quote nothing from the file, since any word of a
// bad line may be a token.
//
// Even with an error it returns the tokens on the file's good lines, which are none if the file cannot be read. A
// running server takes those up, so that no fault in the file keeps a deleted token in force.
func ReadNamedTokens(path string) (*NamedTokens, error) {
	text, err := readNamedFile(path)
	if err != nil {
		return new(NamedTokens), err
	}
	return parseNamedTokens(path, text)
}

func readNamedFile(path string) (string, error) {
	text, err := disk.ReadSecret(path)
	if err != nil {
		return "", err
	}
	return string(text), checkNamedSize(path, string(text))
}

func checkNamedSize(path, text string) error {
	if len(text) >= maxNamedBytes {
		return fmt.Errorf("%s must stay under %d KiB; delete the lines of tokens that are not in use", path, maxNamedBytes>>10)
	}
	return nil
}

// parseNamedTokens returns the tokens on the good lines, and the fault of the first bad one.
func parseNamedTokens(path, text string) (*NamedTokens, error) {
	named := &NamedTokens{callers: make(map[tokenHash]Caller)}
	if strings.Contains(text, "\x00") {
		return named, fmt.Errorf("%s is not plain text; save it as UTF-8", path)
	}
	text = strings.TrimPrefix(text, "\ufeff")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	lines := make(map[string]int) // by name
	var firstFault error
	for i, line := range strings.Split(text, "\n") {
		words := wordsOf(line)
		if len(words) == 0 {
			continue
		}
		caller, token, err := parseNamedToken(words)
		other, tokenTaken := named.callers[token.hash()]
		switch {
		case err != nil:
		case lines[caller.Name] > 0:
			err = fmt.Errorf("line %d has the same name", lines[caller.Name])
		case tokenTaken:
			err = fmt.Errorf("line %d has the same token", lines[other.Name])
		default:
			lines[caller.Name] = i + 1
			named.callers[token.hash()] = caller
		}
		if err != nil && firstFault == nil {
			firstFault = fmt.Errorf("%s, line %d: %w", path, i+1, err)
		}
	}
	return named, firstFault
}

// wordsOf returns the words of a line, up to one that starts a comment.
func wordsOf(line string) []string {
	words := strings.Fields(line)
	for i, word := range words {
		if strings.HasPrefix(word, "#") {
			return words[:i]
		}
	}
	return words
}

func parseNamedToken(words []string) (Caller, Token, error) {
	if len(words) != 3 {
		return Caller{}, "", errors.New("write NAME QUOTA TOKEN, with spaces between them and none inside")
	}
	caller, err := parseCaller(words[0], words[1])
	if err != nil {
		return Caller{}, "", err
	}
	token := Token(words[2])
	return caller, token, token.check()
}

// parseCaller reads a name and a quota as a file of named tokens has them.
func parseCaller(name, quota string) (Caller, error) {
	if name == "" || len(name) > maxNameLength || name[0] == '#' || strings.ContainsFunc(name, notInToken) {
		return Caller{}, fmt.Errorf("a name is 1 to %d ASCII characters with no spaces, and does not start with #", maxNameLength)
	}
	if strings.EqualFold(quota, "unlimited") {
		return Caller{Name: name, Quota: Unlimited}, nil
	}
	queries, err := strconv.Atoi(quota)
	if err != nil || queries < 0 {
		return Caller{}, errors.New(`a quota is a whole number of queries a day, such as 5000, or "unlimited"`)
	}
	return Caller{Name: name, Quota: queries}, nil
}

// AddNamedToken makes a token and adds it to a file, which it creates if need be. The rest of the file stays as it is.
func AddNamedToken(path string, caller Caller) (Token, error) {
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	text, err := readNamedFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text = "# NAME QUOTA TOKEN\n"
	} else if err != nil {
		return "", err
	}
	named, err := parseNamedTokens(path, text)
	if err != nil {
		return "", err
	}
	for _, other := range named.callers {
		if other.Name == caller.Name {
			return "", fmt.Errorf("%s has a token named %q already; to replace it, delete its line first", path, caller.Name)
		}
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	quota := strconv.Itoa(caller.Quota)
	if caller.Quota == Unlimited {
		quota = "unlimited"
	}
	token := generateToken()
	text += fmt.Sprintf("%s %s %s\n", caller.Name, quota, string(token))
	if err := checkNamedSize(path, text); err != nil {
		return "", err
	}
	return token, disk.Replace(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}
