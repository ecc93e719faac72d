package table

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/imaging"
)

const labelsFile = "labels.csv"

// A folder is the images under a path, in order of name.
type folder struct {
	paths  []string // to open
	names  []string // relative to the folder, with slashes
	strays int      // other files and hidden folders
	hidden int      // the strays that a system put there
	notes  []string

	labelsPath string   // of labels.csv, if there is one
	labels     []string // for each image, blank if it has none; nil if none has
	labelName  string   // as labels.csv calls its column
	notation   notation // of labels.csv

	// The columns of labels.csv that are, or may be, the person's.
	personNames []string
	personCells [][]string // for each image; nil if labels.csv omits it
}

func listFolder(ctx context.Context, root string) (*folder, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return &folder{paths: []string{root}, names: []string{filepath.Base(root)}}, nil
	}
	f := new(folder)
	if err := f.walk(ctx, root, "", []os.FileInfo{info}); err != nil {
		return nil, err
	}
	if f.strays > 0 {
		f.notes = append(f.notes, fmt.Sprintf("%s: stray files skipped, as not images: %d", root, f.strays))
	}
	return f, nil
}

// walk lists one directory and those below it. It follows links, except back
// to an ancestor.
func (f *folder) walk(ctx context.Context, dir, prefix string, ancestors []os.FileInfo) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		full, name, mode := filepath.Join(dir, entry.Name()), path.Join(prefix, entry.Name()), entry.Type()
		if isSystemFile(entry.Name()) {
			f.strays++
			f.hidden++
			continue
		}
		var info os.FileInfo
		if !mode.IsRegular() {
			if info, err = os.Stat(full); err != nil {
				return err
			}
			mode = info.Mode()
		}
		switch {
		case mode.IsRegular():
			err = f.addFile(full, name)
		case mode.IsDir() && !slices.ContainsFunc(ancestors, func(a os.FileInfo) bool { return os.SameFile(a, info) }):
			err = f.walk(ctx, full, name, append(ancestors, info))
		default:
			f.strays++
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) addFile(full, name string) error {
	if strings.EqualFold(name, labelsFile) {
		f.labelsPath = full
		return nil
	}
	isImage, err := imaging.IsImage(full)
	if isImage {
		f.paths, f.names = append(f.paths, full), append(f.names, name)
	} else {
		f.strays++
	}
	return err
}

// isSystemFile reports whether a name is one that systems leave among
// pictures. Many of these hold thumbnails, or take an image's extension.
func isSystemFile(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains([]string{
		"__macosx", "@eadir", "$recycle.bin", "system volume information", "lost+found", "thumbs.db", "desktop.ini",
	}, strings.ToLower(name))
}
