package vault

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/internal/seal"
	"github.com/hushknn/hushknn/table"
)

// picture returns a PNG file that depends on n.
func picture(t *testing.T, n int) []byte {
	m := image.NewRGBA(image.Rect(0, 0, 48, 40))
	for y := range 40 {
		for x := range 48 {
			m.Set(x, y, color.RGBA{uint8(n * 50), uint8(x * n), uint8(y * 6), 255})
		}
	}
	var file bytes.Buffer
	check(t, png.Encode(&file, m))
	return file.Bytes()
}

func folderOf(t *testing.T, files map[string][]byte) table.Source {
	dir := t.TempDir()
	folder, err := CreateFolder(dir)
	check(t, err)
	defer folder.Close()
	for name, data := range files {
		check(t, folder.Save(name, data))
	}
	return table.Source{Path: dir}
}

func exportedImages(t *testing.T, v *Vault) map[string][]byte {
	dir := t.TempDir()
	check(t, v.ExportImages(t.Context(), dir))
	return filesIn(t, dir)
}

func TestOriginalsAreKeptWhole(t *testing.T) {
	ctx := t.Context()
	config := newConfig(t)
	files := map[string][]byte{
		"cats/whiskers.png": picture(t, 1),
		"cats/long.png":     append(picture(t, 2), make([]byte, partBytes)...),
		"dogs/ré x.png":     picture(t, 3),
	}
	source := folderOf(t, files)
	v := build(t, config, source, Options{})
	for name, data := range filesIn(t, filepath.Join(config.Store, objectFolder)) {
		if len(data) != seal.PaddedSize(len(data)-seal.Overhead) || bytes.Contains(data, []byte("whiskers")) ||
			bytes.Contains(data, []byte("\x89PNG\r\n")) {
			t.Errorf("%s is not padded, or is in the clear", name)
		}
	}

	schema := v.Schema().WithClasses([]string{"ants"})
	want, _, err := table.Load(ctx, source, schema)
	check(t, err)
	if got, _, err := loadRows(ctx, config, schema); err != nil || !sameBatch(got, want) {
		t.Errorf("Load gave %+v, %v", got, err)
	}

	files["ants/new.png"] = picture(t, 4)
	receipt, err := v.Add(ctx, folderOf(t, map[string][]byte{"ants/new.png": files["ants/new.png"]}))
	check(t, err)
	if got := exportedImages(t, v); !reflect.DeepEqual(got, files) {
		t.Errorf("%d files came back, or they differ", len(got))
	}

	before := v.Info().FileBytes
	delete(files, "cats/long.png")
	check(t, v.Delete(ctx, []string{"cats/long.png"}))
	_, err = v.Compact(ctx)
	check(t, err)
	found, err := v.Verify(ctx)
	if info := v.Info(); err != nil || found.Unneeded > 0 || found.Bytes != info.Bytes+info.FileBytes || info.FileBytes > before-partBytes {
		t.Errorf("%+v, %+v, %v", found, info, err)
	}
	if got := exportedImages(t, v); !reflect.DeepEqual(got, files) {
		t.Errorf("%d files came back after compaction, or they differ", len(got))
	}
	var got File
	err = v.Originals(ctx, []int{receipt.First, receipt.First}, func(f File) error {
		got = f
		return nil
	})
	if err != nil || got.Name != "ants/new.png" || !bytes.Equal(got.Data, files[got.Name]) {
		t.Errorf("got %q, %v", got.Name, err)
	}
}

func TestExportKeepsALabelsFile(t *testing.T) {
	files := map[string][]byte{"a.png": picture(t, 1), "b.png": picture(t, 2), "labels.csv": []byte("file,finding\na.png,clear\nb.png,spot\n")}
	if got := exportedImages(t, build(t, newConfig(t), folderOf(t, files), Options{})); !reflect.DeepEqual(got, files) {
		t.Errorf("%d files, with the labels %q", len(got), got["labels.csv"])
	}
}

// TestStoredNamesStayInside plays another holder of the key, who stores names that no folder would give.
func TestStoredNamesStayInside(t *testing.T) {
	ctx := t.Context()
	outside := t.TempDir()
	dir := filepath.Join(outside, "out")
	check(t, os.Mkdir(dir, 0o777))
	names := []string{"../escaped.png", "a/../../escaped.png", filepath.ToSlash(filepath.Join(outside, "escaped.png")), "", ".", "a/../b.png"}
	if os.Symlink(outside, filepath.Join(dir, "link")) == nil {
		names = append(names, "link/escaped.png")
	}
	for _, name := range names {
		v := build(t, newConfig(t), folderOf(t, map[string][]byte{"a.png": picture(t, 1)}), Options{})
		_, err := v.write(ctx, change{prepare: func(tx *transaction, base *snapshot) (applyFunc, error) {
			c, err := base.gather(ctx, base.segments)
			check(t, err)
			defer c.close()
			var renamed entryList
			check(t, c.entries.each(func(e entry) error {
				e.id = name
				return errors.Join(renamed.add(e), renamed.flush())
			}))
			tx.Segments, err = tx.putSegment(ctx, &base.settings, 0, c.rows, &renamed)
			return func(*snapshot) error { return nil }, err
		}})
		check(t, err)
		if err := v.ExportImages(ctx, dir); err == nil {
			t.Errorf("%q was saved", name)
		}
	}
	if left, err := os.ReadDir(outside); err != nil || len(left) != 1 {
		t.Errorf("the parent holds %v, %v", left, err)
	}
}

func TestSaveReplacesNothing(t *testing.T) {
	dir := folderOf(t, map[string][]byte{"a": []byte("mine")}).Path
	folder, err := CreateFolder(dir)
	check(t, err)
	defer folder.Close()
	check(t, folder.Save("a", []byte("mine")))
	if err := folder.Save("a", []byte("other")); !strings.Contains(fmt.Sprint(err), "already holds") ||
		string(filesIn(t, dir)["a"]) != "mine" {
		t.Errorf("got %v", err)
	}
}

func TestOnlyImagesJoinImages(t *testing.T) {
	v := build(t, newConfig(t), folderOf(t, map[string][]byte{"a/1.png": picture(t, 1)}), Options{})
	var features bytes.Buffer
	check(t, v.ExportVectors(t.Context(), &features, "npy", io.Discard))
	asTable := fileOf(t, "rows.csv", []byte(strings.Replace(exported(t, v), "a/1.png", "a/2.png", 1)))
	for _, source := range []table.Source{fileOf(t, "rows.npy", features.Bytes()), withID(asTable, "file")} {
		if _, err := v.Add(t.Context(), source); !strings.Contains(fmt.Sprint(err), "holds images") {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestLabelThatIsNotText(t *testing.T) {
	source := folderOf(t, map[string][]byte{"a/1.png": picture(t, 1), "b/2.png": picture(t, 2)})
	if err := os.Rename(filepath.Join(source.Path, "b"), filepath.Join(source.Path, "\xe9")); err != nil || runtime.GOOS == "windows" {
		t.Skip("this system has no such names")
	}
	if _, _, err := Build(t.Context(), newConfig(t), source, Options{}); !strings.Contains(fmt.Sprint(err), "UTF-8") {
		t.Errorf("got %v", err)
	}
}
