package locker

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/hushknn/hushknn/experiments/internal/dense/densetest"
	"github.com/hushknn/hushknn/experiments/internal/remote/remotetest"
	"github.com/hushknn/hushknn/internal/seal"
)

func fileOf(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRecordsComeBackUntilRemoved(t *testing.T) {
	ctx := t.Context()
	large := bytes.Repeat([]byte("pixel"), uploadBytes/4)
	records := []Record{{Caption{"large", 2}, fileOf(t, large)}, {Caption{"", -1}, ""}, {Caption{"empty", 0}, fileOf(t, nil)}}
	owner, client := New(remotetest.Start(t))
	if err := owner.Put(ctx, 7, records); err != nil {
		t.Fatal(err)
	}
	want := map[int]Caption{7: records[0].Caption, 8: records[1].Caption, 9: records[2].Caption}
	if got := densetest.Must(client.Captions(ctx, [][]int{{9, 7}, nil, {8, 9}})); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if files := densetest.Must(client.Files(ctx, []int{9, 7})); len(files[0]) != 0 || !bytes.Equal(files[1], large) {
		t.Error("the files came back changed")
	}
	if err := owner.Remove(ctx, []int{7}); err != nil {
		t.Fatal(err)
	}
	for _, id := range []int{7, 8} {
		if _, err := client.Files(ctx, []int{id}); err == nil {
			t.Errorf("file %d was served", id)
		}
	}
	if err := owner.Put(ctx, 10, []Record{{Path: filepath.Join(t.TempDir(), "absent")}}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("putting a missing file: %v", err)
	}
}

func TestTheHostNeitherReadsNorSwapsParcels(t *testing.T) {
	key := seal.GenerateKey()
	h := &host{records: map[int]sealedRecord{}}
	owner := Owner{key: key, put: h.put}
	client := Client{key: key, files: h.files}
	path := fileOf(t, []byte("a secret file"))
	if err := owner.Put(t.Context(), 0, []Record{{Caption{"a secret name", 0}, path}, {Caption{"b", 1}, path}}); err != nil {
		t.Fatal(err)
	}
	first := h.records[0]
	second := h.records[1]
	if bytes.Contains(append(first.Caption, first.File...), []byte("secret")) || len(first.Caption) != len(second.Caption) {
		t.Error("a sealed record shows its contents, or the length of its name")
	}
	h.records[0] = second
	if _, err := client.Files(t.Context(), []int{0}); !errors.Is(err, seal.ErrOpen) {
		t.Errorf("opening a swapped file: %v", err)
	}
}
