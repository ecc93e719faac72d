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

// maxNameLength is the most that the sites' audit lines take.
const maxNameLength = 64

// A Caller is whoever sent a request, as far as its token tells.
type Caller struct {
	// Name is empty unless the token is a named one.
	Name string
	// Quota is how many queries the caller may ask in a UTC day, or Unlimited.
	Quota int
}

// NamedTokens are those of a file, which has a line "NAME QUOTA TOKEN" for each. The file may list none.
type NamedTokens struct {
	callers map[tokenHash]Caller
}

// ReadNamedTokens reads a file that no other user can. Its errors quote nothing from the file, since any word of a
// bad line may be a token.
func ReadNamedTokens(path string) (*NamedTokens, error) {
	text, err := disk.ReadSecret(path)
	if err != nil {
		return nil, err
	}
	return parseNamedTokens(path, string(text))
}

func parseNamedTokens(path, text string) (*NamedTokens, error) {
	if strings.Contains(text, "\x00") {
		return nil, fmt.Errorf("%s is not plain text; save it as UTF-8", path)
	}
	text = strings.TrimPrefix(text, "\ufeff")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	named := &NamedTokens{callers: make(map[tokenHash]Caller)}
	lines := make(map[string]int) // by name
	for i, line := range strings.Split(text, "\n") {
		words := wordsOf(line)
		if len(words) == 0 {
			continue
		}
		caller, token, err := parseNamedToken(words)
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, i+1, err)
		}
		if first, taken := lines[caller.Name]; taken {
			return nil, fmt.Errorf("%s, line %d: line %d has the same name", path, i+1, first)
		}
		if other, taken := named.callers[token.hash()]; taken {
			return nil, fmt.Errorf("%s, line %d: line %d has the same token", path, i+1, lines[other.Name])
		}
		lines[caller.Name] = i + 1
		named.callers[token.hash()] = caller
	}
	return named, nil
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
	caller, err := ParseCaller(words[0], words[1])
	if err != nil {
		return Caller{}, "", err
	}
	token := Token(words[2])
	return caller, token, token.check()
}

// ParseCaller reads a name and a quota as a file of named tokens has them.
func ParseCaller(name, quota string) (Caller, error) {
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
	old, err := disk.ReadSecret(path)
	if errors.Is(err, fs.ErrNotExist) {
		old = []byte("# NAME QUOTA TOKEN\n")
	} else if err != nil {
		return "", err
	}
	text := string(old)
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
	return token, disk.Replace(path, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s%s %s %s\n", text, caller.Name, quota, string(token))
		return err
	})
}
