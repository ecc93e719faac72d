package vault

import (
	"bytes"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/hushknn/hushknn/internal/seal"
)

const (
	magic       = "hushknn vault\n"
	format      = 1
	vaultIDSize = 16
	headerSize  = len(magic) + 2 + vaultIDSize
	keyLabel    = "hushknn vault manifest 1"

	maxManifestBytes = 1 << 20
)

// A manifest is one version of a vault. It holds the keys of the objects that it names, and they of theirs.
// Manifests are never removed, so a writer that has fallen behind always finds its number taken.
type manifest struct {
	Version  int      `json:"version"`          // from 1
	Parent   string   `json:"parent,omitempty"` // the hash of the version before
	Settings ref      `json:"settings"`
	Segments []extent `json:"segments"`
	Deleted  ref      `json:"deleted,omitzero"`  // serials that the segments hold but that no longer count
	Next     int      `json:"next"`              // the serial of the next row to be added
	Checked  bool     `json:"checked,omitempty"` // that no column which varies is ignored; see mend.go

	vault string // its random ID, in hexadecimal
	hash  string // of the stored file
}

// An extent names a segment: rows that were added, or compacted, together.
type extent struct {
	Base  int `json:"base"` // what to add to a serial in the segment to get the vault's
	Rows  int `json:"rows"`
	Index ref `json:"index"`
}

const manifestFolder = "manifests"

func manifestName(version int) string { return fmt.Sprintf("%s/%010d", manifestFolder, version) }

func manifestKey(secret seal.Key, header []byte) seal.Key {
	key, err := hkdf.Key(sha256.New, secret[:], header[headerSize-vaultIDSize:], keyLabel, len(secret))
	if err != nil {
		panic(err)
	}
	return seal.Key(key)
}

// seal returns the manifest's file and sets its hash.
func (m *manifest) seal(secret seal.Key) ([]byte, error) {
	header, err := hex.AppendDecode(binary.LittleEndian.AppendUint16([]byte(magic), format), []byte(m.vault))
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	file := append(header, manifestKey(secret, header).Seal(body, header)...)
	hash := sha256.Sum256(file)
	m.hash = hex.EncodeToString(hash[:])
	return append(file, hash[:]...), nil
}

// parseManifest opens the file of a version. The hash at its end tells damage from a wrong key.
func parseManifest(file []byte, version int, secret seal.Key) (*manifest, error) {
	name := manifestName(version)
	end := len(file) - sha256.Size
	if end < headerSize || !bytes.HasPrefix(file, []byte(magic)) || sha256.Sum256(file[:end]) != [sha256.Size]byte(file[end:]) {
		return nil, fmt.Errorf("%w: %s was altered or truncated; %s", ErrDamaged, name, restoreAdvice)
	}
	header := file[:headerSize]
	if f := binary.LittleEndian.Uint16(header[len(magic):]); f != format {
		return nil, fmt.Errorf("%s is in format %d, and this release reads format %d; upgrade", name, f, format)
	}
	body, err := manifestKey(secret, header).Open(file[headerSize:end], header)
	if err != nil {
		return nil, fmt.Errorf("%w: %s was not written with this key", ErrWrongKey, name)
	}
	m := &manifest{vault: hex.EncodeToString(header[headerSize-vaultIDSize:]), hash: hex.EncodeToString(file[end:])}
	if err := json.Unmarshal(body, m); err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrDamaged, name, err)
	}
	if m.Version != version {
		return nil, fmt.Errorf("%w: %s was swapped for version %d; %s", ErrDamaged, name, m.Version, restoreAdvice)
	}
	return m, nil
}
