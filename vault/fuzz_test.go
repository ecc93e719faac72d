package vault

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/internal/seal"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault/internal/store"
)

// A memoryStore has as much of a store as reading needs, and Put.
type memoryStore struct {
	store.Store
	files map[string][]byte
}

func (s memoryStore) Location() string { return "memory" }
func (s memoryStore) Readers() int     { return 1 }

func (s memoryStore) Put(_ context.Context, name string, data []byte) error {
	s.files[name] = data
	return nil
}

func (s memoryStore) Get(_ context.Context, name string, limit int, buffer []byte) ([]byte, error) {
	data, found := s.files[name]
	if !found {
		return nil, fs.ErrNotExist
	}
	return append(buffer[:0], data[:min(len(data), limit)]...), nil
}

// List is empty, so that a reader which misses an object cannot go back to the sound version.
func (s memoryStore) List(context.Context, string) ([]string, error) { return nil, nil }

// A specimen is one of the vaults in testdata, in memory.
type specimen struct {
	files  map[string][]byte
	secret seal.Key
	state  string
	sound  *snapshot
}

func loadSpecimens(f *testing.F) (specimens []specimen) {
	for _, name := range []string{
		"format2/table", "format1/table", "format1/idle-table", "format1/idle-vectors", "format1/images", "format1/kmeans", "format1/lsh",
	} {
		s := specimen{files: filesIn(f, filepath.Join("testdata", name)), state: f.TempDir()}
		key, err := os.ReadFile(filepath.Join("testdata", path.Dir(name), "test-key.txt"))
		check(f, err)
		s.secret, err = parseKey(key)
		check(f, err)
		version := 1
		for s.files[manifestName(version+1)] != nil {
			version++
		}
		v := s.connect()
		m, err := v.manifest(f.Context(), version)
		check(f, err)
		s.sound, err = v.load(f.Context(), m)
		check(f, err)
		specimens = append(specimens, s)
	}
	return specimens
}

// connect returns a client of a copy of the specimen.
func (s specimen) connect() *Vault {
	config := Config{State: s.state, CacheBytes: 1 << 20}
	return &Vault{
		config: config,
		secret: func() seal.Key { return s.secret },
		store:  memoryStore{files: maps.Clone(s.files)},
		state:  newClientState(config, "memory"),
	}
}

// A shortWriter fails after so many writes, since settings can ask for any number of empty rows.
type shortWriter struct{ left int }

func (w *shortWriter) Write(data []byte) (int, error) {
	w.left--
	if w.left < 0 {
		return 0, errors.New("full")
	}
	return len(data), nil
}

// readEverything requires that a version is refused as damaged, or else that no way of reading it panics.
func readEverything(t *testing.T, v *Vault, m *manifest) {
	ctx := t.Context()
	s, err := v.load(ctx, m)
	if err != nil {
		if !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrMissing) {
			t.Fatalf("the error does not say that the vault is damaged: %v", err)
		}
		return
	}
	v.current.Store(s)
	query := knn.NewRows(s.numbers, s.categories)
	query.Append(slices.Repeat([]float64{1}, s.numbers), make([]uint64, s.categories))

	v.Info()
	isPartitioned := slices.ContainsFunc(s.segments, func(seg *segment) bool { return seg.plan != nil })
	if !isPartitioned { // to read thousands of rows would slow the fuzzer, and show no more
		readRows(ctx, v, query)
	}
	_, _ = v.Doubt(ctx)
	_, _ = v.hashesFrom(ctx, m, 1)
	_, _ = s.retiredObjects(ctx)
	for _, seg := range s.segments {
		if seg.plan == nil {
			continue
		}
		routes, _ := seg.router.Route(query, seg.plan.Step(1000).Blocks)
		for _, next := range slices.Concat(routes...) {
			if next.Row >= len(seg.Blocks) {
				t.Fatalf("the route has block %d of %d", next.Row, len(seg.Blocks))
			}
		}
		_, _ = s.fetchBlock(ctx, seg, seg.Blocks[0], nil)
	}
}

func readRows(ctx context.Context, v *Vault, query *knn.Rows) {
	columns := v.Columns().Names
	options := SearchOptions{K: 2, Columns: columns[:min(1, len(columns))]}
	found, _ := v.Search(ctx, query, options)
	for _, match := range slices.Concat(found...) {
		_, _ = v.Get(ctx, []string{match.ID}, GetOptions{})
		_ = v.Originals(ctx, []int{match.Serial}, func(File) error { return nil })
	}
	_, _ = v.Classify(ctx, query, ClassifyOptions{SearchOptions: SearchOptions{K: 1}})
	_ = v.ExportCSV(ctx, &shortWriter{left: 20})
}

// fuzzObject seals any content in the place of one of a specimen's objects, and reads the vault. pick returns that
// object's reference, from the manifest or the index of its first segment.
func fuzzObject(f *testing.F, pick func(*manifest, *index) *ref) {
	same := func(content []byte) ([]byte, error) { return content, nil }
	fuzzEncodedObject(f, pick, same, same)
}

// fuzzEncodedObject is like fuzzObject, but mutates the content as decode gives it.
func fuzzEncodedObject(f *testing.F, pick func(*manifest, *index) *ref, decode, encode func([]byte) ([]byte, error)) {
	specimens := loadSpecimens(f)
	parts := func(s specimen) (*manifest, *index) {
		m := *s.sound.manifest
		m.Segments = slices.Clone(m.Segments)
		x := s.sound.segments[0].index
		x.Blocks = slices.Clone(x.Blocks)
		x.Pages = slices.Clone(x.Pages)
		return &m, &x
	}
	for i, s := range specimens {
		r := *pick(parts(s))
		if r == (ref{}) {
			continue
		}
		content, err := s.connect().fetch(f.Context(), r)
		check(f, err)
		content, err = decode(content)
		check(f, err)
		f.Add(uint8(i), content)
		f.Add(uint8(i+1), content) // sound in itself, but of another vault
	}
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		s := specimens[int(which)%len(specimens)]
		v := s.connect()
		tx := v.newTransaction()
		m, x := parts(s)
		content, err := encode(content)
		check(t, err)
		*pick(m, x), err = tx.put(t.Context(), content)
		check(t, err)
		if m.Segments[0] == s.sound.Segments[0] {
			m.Segments[0].Index, err = tx.putJSON(t.Context(), x)
			check(t, err)
		}
		readEverything(t, v, m)
	})
}

func FuzzSettings(f *testing.F) {
	fuzzObject(f, func(m *manifest, _ *index) *ref { return &m.Settings })
}

func FuzzDeleted(f *testing.F) {
	fuzzObject(f, func(m *manifest, _ *index) *ref { return &m.Deleted })
}

func FuzzRetired(f *testing.F) {
	fuzzObject(f, func(m *manifest, _ *index) *ref { return &m.Retired })
}

func FuzzHistory(f *testing.F) {
	fuzzObject(f, func(m *manifest, _ *index) *ref { return &m.History })
}

func FuzzIndex(f *testing.F) {
	fuzzObject(f, func(m *manifest, _ *index) *ref { return &m.Segments[0].Index })
}

func FuzzMap(f *testing.F) {
	fuzzObject(f, func(_ *manifest, x *index) *ref { return &x.Map })
}

func FuzzBlock(f *testing.F) {
	fuzzObject(f, func(_ *manifest, x *index) *ref { return &x.Blocks[0] })
}

func FuzzPage(f *testing.F) {
	fuzzEncodedObject(f, func(_ *manifest, x *index) *ref { return &x.Pages[0].Ref },
		func(content []byte) ([]byte, error) { return decompressor().DecodeAll(content, nil) },
		func(entries []byte) ([]byte, error) { return compressor().EncodeAll(entries, nil), nil })
}

// FuzzManifest seals any JSON under any header, and gives the file the right hash.
func FuzzManifest(f *testing.F) {
	specimens := loadSpecimens(f)
	for i, s := range specimens {
		m := s.sound.manifest
		header := s.files[manifestName(m.Version)][:headerSize]
		if m.format == 1 {
			header = header[:sinceOffset]
		}
		body, err := json.Marshal(m)
		check(f, err)
		f.Add(uint8(i), header, body)
	}
	f.Fuzz(func(t *testing.T, which uint8, header, body []byte) {
		s := specimens[int(which)%len(specimens)]
		file := slices.Concat(header, s.sound.deriveKey(s.secret, keyLabel).Seal(body, header))
		hash := sha256.Sum256(file)
		m, err := parseManifest(append(file, hash[:]...), s.sound.Version, s.secret)
		if err != nil {
			return
		}
		if stored := binary.LittleEndian.Uint16(header[len(magic):]); int(stored) != m.format || stored > format {
			t.Fatalf("format %d was read as %d", stored, m.format)
		}
		readEverything(t, s.connect(), m)

		resealed, err := m.seal(s.secret)
		check(t, err)
		again, err := parseManifest(resealed, m.Version, s.secret)
		if err != nil || !reflect.DeepEqual(again, m) {
			t.Errorf("%+v became %+v, %v", m, again, err)
		}
	})
}

func FuzzKeyFile(f *testing.F) {
	sound, err := os.ReadFile("testdata/format2/test-key.txt")
	check(f, err)
	wide := []byte{0xff, 0xfe}
	for _, letter := range sound {
		wide = append(wide, letter, 0)
	}
	for _, file := range [][]byte{sound, wide, bytes.Repeat(sound, 2)} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		secret, err := parseKey(file)
		if err != nil {
			return
		}
		narrow := bytes.ToLower(bytes.ReplaceAll(file, []byte{0}, nil))
		if !bytes.Contains(narrow, []byte(keyPrefix+hex.EncodeToString(secret[:]))) {
			t.Errorf("the key %x is not in the file", secret[:])
		}
	})
}

// FuzzStateFile requires that a file which is accepted either names a version and its hash, or names neither.
func FuzzStateFile(f *testing.F) {
	f.Add([]byte(`{"format":1,"vault":"9d05d2859b285e8049060f35907777ba","version":3,"hash":"` + strings.Repeat("5a", 32) + `"}`))
	f.Add([]byte(`{"format":1,"vault":"9d05d2859b285e8049060f35907777ba","location":"0f35907777ba9d05d2859b285e804906"}`))
	f.Add([]byte(`{"format":1,"vault":"9d05d2859b285e8049060f35907777ba","version":-3}`))
	f.Add([]byte(`{"format":1}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		seen, ok := parseSeenVersion(file)
		if !ok {
			return
		}
		if seen.Vault == "" || seen.Version < 0 || (seen.Version == 0) != (seen.Hash == "") {
			t.Errorf("%+v was accepted, and would turn the check for a rollback off", seen)
		}
		written, err := json.Marshal(seen)
		check(t, err)
		if again, _ := parseSeenVersion(written); again != seen {
			t.Errorf("%+v became %+v", seen, again)
		}
	})
}

// FuzzWhere requires that a condition which is refused is blamed on its caller, and that = and != share out the rows.
func FuzzWhere(f *testing.F) {
	for _, text := range []string{`town=Oslo,"Lima"`, "height=1.5..1.8", "born=2003-04-05", "smoker=yes", "outcome=", "born>=2002-01-01", "name<3"} {
		f.Add(text)
	}
	s := loadSpecimens(f)[1].sound
	f.Fuzz(func(t *testing.T, text string) {
		count := func(text string) (rows int, ok bool) {
			condition, err := table.ParseCondition(text)
			if err != nil {
				return 0, false
			}
			passed, err := s.matching(t.Context(), []table.Condition{condition})
			if _, isRefused := errors.AsType[*RefusedError](err); err != nil && !isRefused {
				t.Fatal(err)
			}
			return passed.countIn(0, s.Next), err == nil
		}
		kept, ok := count(text)
		column, operand, isEquality := strings.Cut(text, "=")
		if !ok || !isEquality || column == "" || strings.ContainsAny(column, "!<>") {
			return
		}
		if others, ok := count(column + "!=" + operand); !ok || kept+others != liveRows(s.segments) {
			t.Errorf("it keeps %d rows, and its opposite %d, of %d", kept, others, liveRows(s.segments))
		}
	})
}
