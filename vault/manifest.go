package vault

import (
	"bytes"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/internal/seal"
)

const (
	magic       = "hushknn vault\n"
	format      = 2
	vaultIDSize = 16

	// A header is the magic, the format, the vault's ID and, from format 2, the first version under the key.
	idOffset    = len(magic) + 2
	sinceOffset = idOffset + vaultIDSize
	headerSize  = sinceOffset + 4

	keyLabel      = "hushknn vault manifest 1"
	keyCheckLabel = "hushknn vault key check 1"

	// erasedManifest takes the place of a manifest that an earlier key opened.
	erasedManifest = "This version was erased when the vault got a new key.\n"

	maxManifestBytes = 1 << 20
)

// A manifest is one version of a vault. It holds the keys of the objects that it names, and they of theirs.
// A manifest's name is never freed, so a writer that has fallen behind always finds its number taken.
type manifest struct {
	Version  int      `json:"version"`          // from 1
	Parent   string   `json:"parent,omitempty"` // the hash of the version before
	Settings ref      `json:"settings"`
	Segments []extent `json:"segments"`
	Deleted  ref      `json:"deleted,omitzero"`  // serials that the segments hold but that no longer count
	Retired  ref      `json:"retired,omitzero"`  // objects that are not needed and may still be in the store; see garbage.go
	History  ref      `json:"history,omitzero"`  // of the versions before since
	Next     int      `json:"next"`              // the serial of the next row to be added
	Checked  bool     `json:"checked,omitempty"` // that no column which varies is ignored; see mend.go

	format int    // that it was stored in
	vault  string // its random ID, in hexadecimal
	since  int    // the first version under the present key
	hash   string // of the stored file
}

// ownObjects returns those that belong to no segment. Any but the first may be a zero ref.
func (m *manifest) ownObjects() []ref { return []ref{m.Settings, m.Deleted, m.Retired, m.History} }

// hasSameRowsAs reports whether two versions store the same rows under the same settings, whichever they have deleted.
func (m *manifest) hasSameRowsAs(other *manifest) bool {
	return m.Next == other.Next && m.Settings == other.Settings && slices.Equal(m.Segments, other.Segments)
}

// An extent names a segment: rows that were added, or compacted, together.
type extent struct {
	Base  int `json:"base"` // what to add to a serial in the segment to get the vault's
	Rows  int `json:"rows"`
	Index ref `json:"index"`
}

const manifestFolder = "manifests"

func manifestName(version int) string { return fmt.Sprintf("%s/%010d", manifestFolder, version) }

// deriveKey returns the key for one purpose in this vault.
func (m *manifest) deriveKey(secret seal.Key, label string) seal.Key {
	key, err := hkdf.Key(sha256.New, secret[:], m.id(), label, len(secret))
	if err != nil {
		panic(err)
	}
	return seal.Key(key)
}

func (m *manifest) id() []byte {
	id, err := hex.DecodeString(m.vault)
	if err != nil {
		panic(err)
	}
	return id
}

// keyCheck returns a value by which a key can be recognised, and which opens nothing.
func (m *manifest) keyCheck(secret seal.Key) string {
	check := m.deriveKey(secret, keyCheckLabel)
	return hex.EncodeToString(check[:])
}

// seal returns the manifest's file, in the current format, and sets its hash.
func (m *manifest) seal(secret seal.Key) ([]byte, error) {
	m.format = format
	header := binary.LittleEndian.AppendUint16([]byte(magic), format)
	header = append(header, m.id()...)
	header = binary.LittleEndian.AppendUint32(header, uint32(m.since))
	body, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	file := slices.Concat(header, m.deriveKey(secret, keyLabel).Seal(body, header))
	hash := sha256.Sum256(file)
	m.hash = hex.EncodeToString(hash[:])
	return append(file, hash[:]...), nil
}

const newKeyAdvice = "get the new key from whoever ran vault.Rekey, and start again with it as Config.Key"

// parseManifest opens the file of a version. The hash at its end tells damage from a wrong key.
func parseManifest(file []byte, version int, secret seal.Key) (*manifest, error) {
	name := manifestName(version)
	if string(file) == erasedManifest {
		return nil, fmt.Errorf("%w: %s was erased when the vault got a new key; %s", ErrWrongKey, name, newKeyAdvice)
	}
	end := len(file) - sha256.Size
	if end < headerSize || !bytes.HasPrefix(file, []byte(magic)) || sha256.Sum256(file[:end]) != [sha256.Size]byte(file[end:]) {
		return nil, fmt.Errorf("%w: %s was altered or truncated; %s", ErrDamaged, name, restoreAdvice)
	}
	m := &manifest{
		format: int(binary.LittleEndian.Uint16(file[len(magic):])),
		vault:  hex.EncodeToString(file[idOffset:sinceOffset]),
		since:  1,
		hash:   hex.EncodeToString(file[end:]),
	}
	header := file[:sinceOffset]
	switch m.format {
	case 1:
	case format:
		header = file[:headerSize]
		m.since = int(binary.LittleEndian.Uint32(header[sinceOffset:]))
	default:
		return nil, fmt.Errorf("%s is in format %d, and this release reads formats 1 to %d; upgrade", name, m.format, format)
	}
	body, err := m.deriveKey(secret, keyLabel).Open(file[len(header):end], header)
	if err != nil && m.since > 1 {
		return nil, fmt.Errorf("%w: the vault got a new key at version %d, and this is not it; %s", ErrWrongKey, m.since, newKeyAdvice)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s was not written with this key", ErrWrongKey, name)
	}
	if err := json.Unmarshal(body, m); err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrDamaged, name, err)
	}
	if m.Version != version {
		return nil, fmt.Errorf("%w: %s was swapped for version %d; %s", ErrDamaged, name, m.Version, restoreAdvice)
	}
	if err := m.validate(); err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrDamaged, name, err)
	}
	return m, nil
}
