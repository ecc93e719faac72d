package site

import (
	"bufio"
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/protocol/internal/site/groups"
)

// The groups' file is a line of text and then the groups, sealed under the slave's key and bound to that line. They
// are sealed because they hold a hash of each cell, from which a value can be guessed.
//
// The file is replaced before the record, and both before anything is served. So after a crash it may be newer than
// the record says, which does no harm, but it is never older.

const (
	groupsFile    = "groups"
	groupsVersion = 1
	groupsFormat  = "hushknn groups v%d %s %s %d\n" // the version, the key's ID, the state's ID and the generation
)

func (k Key) aead() (cipher.AEAD, error) {
	block, err := aes.NewCipher(k.Secret[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// openGroups returns the stored groups, which may be none.
func (s *State) openGroups(r *record, key Key) (*groups.Groups, error) {
	if s.Dir == "" {
		return new(groups.Groups), nil
	}
	path := s.path(groupsFile)
	lost := func(how string) error {
		return needs(Consent{Regroup: true},
			"%s %s, so people would be grouped anew, which can give their rows away; put the latest back if you can", path, how)
	}
	file, err := os.Open(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && r.Groups == 0:
		return new(groups.Groups), nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, lost("is missing")
	case err != nil:
		return nil, err
	}
	defer file.Close()

	in := bufio.NewReader(file)
	line, _ := in.ReadSlice('\n') // a short line does not parse
	header := string(line)
	var (
		version       int
		sealer, state string
		generation    uint64
	)
	_, err = fmt.Sscanf(header, groupsFormat, &version, &sealer, &state, &generation)
	switch {
	case version > groupsVersion:
		return nil, fmt.Errorf("%s is from a newer release; upgrade", path)
	case err != nil:
		return nil, lost("is damaged")
	case sealer != key.ID:
		return nil, needs(Consent{NewKey: true}, "%s is sealed under the key whose ID is %s", path, sealer)
	case generation < r.Groups || r.Groups > 0 && state != r.ID:
		return nil, lost("is not the latest")
	}
	aead, err := key.aead()
	if err != nil {
		return nil, err
	}
	g, err := groups.Open(in, aead, []byte(header))
	if errors.Is(err, groups.ErrSealed) {
		return nil, lost("is damaged")
	}
	return g, err
}

// saveGroups stores groups at the record's generation.
func (s *State) saveGroups(r *record, g *groups.Groups) error {
	if s.Dir == "" {
		return nil
	}
	aead, err := s.Key.aead()
	if err != nil {
		return err
	}
	r.Groups = r.Generation
	header := fmt.Sprintf(groupsFormat, groupsVersion, s.Key.ID, r.ID, r.Generation)
	return disk.Replace(s.path(groupsFile), func(w io.Writer) error {
		if _, err := io.WriteString(w, header); err != nil {
			return err
		}
		return g.Save(w, aead, []byte(header))
	})
}
