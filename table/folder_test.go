package table_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// imageFolder makes a folder. A file's text is given after "="; any other is
// an image, whose stripes depend on its base name.
func imageFolder(t *testing.T, files ...string) string {
	t.Helper()
	root := t.TempDir()
	for _, file := range files {
		name, text, isText := strings.Cut(file, "=")
		data := bytes.NewBufferString(text)
		if !isText {
			img := image.NewGray(image.Rect(0, 0, 40, 30))
			for i := range img.Pix {
				img.Pix[i] = uint8(i * int(filepath.Base(name)[0]))
			}
			if err := png.Encode(data, img); err != nil {
				t.Fatal(err)
			}
		}
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, data.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestFolderLabels(t *testing.T) {
	const ab = "label: a.png=cat b.png=dog"
	for name, c := range map[string]struct {
		files       []string
		label       string
		want, notes string
	}{
		"sub-folders":  {files: []string{"dog/b.png", "cat/2024/a.PNG"}, want: "label: cat/2024/a.PNG=cat dog/b.png=dog"},
		"named":        {files: []string{"cat/a.png"}, label: "pet", want: "pet: cat/a.png=cat"},
		"splits":       {files: []string{"train/cat/a.png", "Test/dog/b.png"}, want: "label: Test/dog/b.png=dog train/cat/a.png=cat"},
		"class NA":     {files: []string{"NA/a.png", "EU/b.png"}, want: "label: EU/b.png=EU NA/a.png=NA"},
		"flat":         {files: []string{"a.png", "b"}, want: ": a.png b"},
		"album":        {files: []string{"a.png", "trip/b.png"}, want: ": a.png trip/b.png", notes: "not used as labels"},
		"album, asked": {files: []string{"a.png", "trip/b.png"}, label: "y", want: "y: trip/b.png=trip"},
		"strays": {
			files: []string{"a.png", "Thumbs.db=x", "._a.png=x", "notes.txt=x", "README=x", "__MACOSX/b.png", ".git/c.png"},
			want:  ": a.png", notes: "not images: 6",
		},
		"csv":            {files: []string{"a.png", "b.png", "labels.csv=file,label\nb.png,dog\na.png,cat\n"}, want: ab},
		"csv from Excel": {files: []string{"a.png", "b.png", "Labels.CSV=\ufefflabel;Image\r\ncat;.\\A.PNG\r\ndog; b.png\r\n"}, want: ab},
		"csv, no header": {files: []string{"a.png", "b.png", "labels.csv=a.png,cat\nb.png,dog\n"}, want: ab},
		"csv of stems":   {files: []string{"a.png", "b.png", "labels.csv=id,split,label\na,x,cat\nb,x,dog\n"}, want: ab},
		"csv of numbers": {files: []string{"0.png", "1.png", "labels.csv=label,file\n1,0.png\n0,1.png\n"}, want: "label: 0.png=1 1.png=0"},
		"csv column":     {files: []string{"x/a.png", "labels.csv=file,label,age\na.png,cat,old\n"}, label: "age", want: "age: x/a.png=old"},
		"csv with gaps": {
			files: []string{"a.png", "b.png", "labels.csv=file,kind\na.png,cat\nz.png,dog\n"},
			want:  "kind: a.png=cat", notes: "name no image in the folder: 1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			source := table.Source{Path: imageFolder(t, c.files...)}
			in, err := table.Infer(t.Context(), []table.Source{source}, table.Hints{Label: c.label})
			if err != nil {
				t.Fatal(err)
			}
			loaded, _, err := table.Load(t.Context(), source, in.Schema)
			if err != nil {
				t.Fatal(err)
			}
			for _, batch := range []*table.Batch{in.Tables[0], loaded} {
				got := in.Schema.Label + ":"
				for i, id := range batch.IDs {
					got += " " + id
					if batch.Labels != nil {
						got += "=" + in.Schema.Classes[int(batch.Labels[i])]
					}
				}
				if got != c.want {
					t.Errorf("got %q, want %q", got, c.want)
				}
			}
			if notes := strings.Join(in.Notes, "\n"); !strings.Contains(notes, c.notes) || c.notes == "" && notes != "" {
				t.Errorf("notes are %q, want %q", notes, c.notes)
			}
		})
	}
}

func TestFolderErrors(t *testing.T) {
	for name, c := range map[string]struct {
		files []string
		hints table.Hints
		want  []string
	}{
		"damaged":        {files: []string{"a.png", "b.jpg=oops", "c.png", "d.png", "e.heic=x"}, want: []string{"b.jpg: not a JPEG", "e.heic: not a JPEG"}},
		"no images":      {files: []string{"train.csv=a,b"}, want: []string{"holds no images"}},
		"no labels":      {files: []string{"a.png"}, hints: table.Hints{Label: "pet"}, want: []string{"sub-folder", "labels.csv"}},
		"features":       {files: []string{"a.png"}, hints: table.Hints{Features: "sift"}, want: []string{`unknown features "sift"`}},
		"small sample":   {files: []string{"a.png"}, hints: table.Hints{Features: "xray,hybrid"}, want: []string{"at least 20 images"}},
		"foreign csv":    {files: []string{"a.png", "labels.csv=file,label\nz.png,cat\n"}, want: []string{"names none of the images"}},
		"two labels":     {files: []string{"a.png", "labels.csv=file,label\na.png,cat\na.png,dog\n"}, want: []string{"line 3", "already labelled"}},
		"ambiguous":      {files: []string{"x/a.png", "y/a.png", "labels.csv=file,label\na.png,cat\n"}, want: []string{"line 2", "several images"}},
		"another column": {files: []string{"a.png", "labels.csv=file,age\na.png,3\n"}, hints: table.Hints{Label: "grade"}, want: []string{`no column "grade"`}},
		"which column?":  {files: []string{"a.png", "labels.csv=file,age,sex\na.png,old,f\n"}, want: []string{"Hints.Label"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := table.Infer(t.Context(), []table.Source{{Path: imageFolder(t, c.files...)}}, c.hints)
			for _, want := range c.want {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("error is %v, want %q", err, want)
				}
			}
		})
	}
}

func TestADatabaseBesideAFolderIsRefusedWithoutItsPassword(t *testing.T) {
	sources := []table.Source{{Path: imageFolder(t, "a.png")}, {Path: "postgres://reader:s3cr3t@/db"}}
	_, err := table.Infer(t.Context(), sources, table.Hints{})
	if err == nil || strings.Contains(err.Error(), "s3cr3t") {
		t.Errorf("error is %v", err)
	}
}

func TestSubFoldersMustBeNamedInUTF8(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the file system would refuse or mend such names")
	}
	_, err := table.Infer(t.Context(), []table.Source{{Path: imageFolder(t, "caf\xe8/a.png", "caf\xe9/b.png")}}, table.Hints{})
	if want := `"caf\xe8" is not UTF-8`; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error is %v, want %q", err, want)
	}
}

func TestFolderAsQueries(t *testing.T) {
	var files []string
	for c := 'a'; c <= 'u'; c++ {
		files = append(files, fmt.Sprintf("cat/%c.png", c))
	}
	root := imageFolder(t, append(files, "Thumbs.db=x")...)
	var total, steps, finished atomic.Int64
	source := table.Source{Path: root, Progress: func(n int) (step, done func()) {
		total.Add(int64(n))
		return func() { steps.Add(1) }, func() { finished.Add(1) }
	}}
	in, err := table.Infer(t.Context(), []table.Source{source}, table.Hints{Features: "xray,hybrid"})
	if err != nil {
		t.Fatal(err)
	}
	if total.Load() != 21 || steps.Load() != 21 || finished.Load() != 1 || in.Reports[0].Strays != 1 {
		t.Errorf("progress %d of %d, finished %d times, %d strays", steps.Load(), total.Load(), finished.Load(), in.Reports[0].Strays)
	}
	if !slices.Equal(in.Tables[0].IDs, files) || in.Schema.Dimensions != 10 || in.Schema.Scaled() {
		t.Errorf("IDs %q with schema %+v", in.Tables[0].IDs, in.Schema)
	}

	for path, id := range map[string]string{
		filepath.Join(root, "cat", "h.png"):         "h.png",
		imageFolder(t, "unheard-of/h, a copy.jpeg"): "unheard-of/h, a copy.jpeg",
	} {
		r, err := table.Open(t.Context(), table.Source{Path: path}, in.Schema, table.Queries)
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		query, err := r.Read(10)
		if err != nil {
			t.Fatal(err)
		}
		distance := knn.Space{}.Distance(query.Rows, 0, in.Tables[0].Rows, 'h'-'a')
		if !slices.Equal(query.IDs, []string{id}) || distance != 0 || query.Labels != nil && !math.IsNaN(query.Labels[0]) {
			t.Errorf("%s: IDs %q, labels %v, at %g from its twin", path, query.IDs, query.Labels, distance)
		}
	}

	if batch, _, err := table.Load(t.Context(), table.Source{Path: imageFolder(t, ".keep=")}, in.Schema); err != nil || batch.Rows.Len() != 0 {
		t.Errorf("a site with no rows: %v", err)
	}
}

func TestFolderFollowsLinksOnce(t *testing.T) {
	root := imageFolder(t, "cat/a.png", ".store/c.png")
	outside := imageFolder(t, "b.png")
	imageFolder(t, "unrelated.png") // which lies beside the others
	for link, target := range map[string]string{
		"dog":      outside,
		"hound":    outside,
		"cat/loop": root,
		"all":      "cat",
		"above":    "..",
		"emu":      ".store",
	} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Skip(err)
		}
	}
	in, err := table.Infer(t.Context(), []table.Source{{Path: root}}, table.Hints{})
	if err != nil {
		t.Fatal(err)
	}
	if got := in.Tables[0].IDs; !slices.Equal(got, []string{"cat/a.png", "dog/b.png", "emu/c.png"}) {
		t.Errorf("got %q", got)
	}
}
