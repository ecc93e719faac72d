package images

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/imaging"
)

// A Folder is the images under a path, in order of name.
type Folder struct {
	Paths []string // to open

	root       string
	names      []string // relative to the folder, with slashes
	strays     int      // other files and hidden folders
	hidden     int      // the strays that a system put there
	labelsPath string   // of labels.csv, if there is one
}

// ReadFolder finds the images under root, without decoding any.
func ReadFolder(ctx context.Context, root string) (*Folder, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return &Folder{root: root, Paths: []string{root}, names: []string{filepath.Base(root)}}, nil
	}
	w := &walker{Folder: &Folder{root: root}, visited: map[string]bool{}}
	w.realRoot, err = realPath(root)
	if err != nil {
		return nil, err
	}
	if err := w.walk(ctx, root, ""); err != nil {
		return nil, err
	}
	return w.Folder, nil
}

// A walker fills a Folder. It follows links, but lists no directory twice: each image in it would count as two people, and
// an average of three could then be one person's image.
type walker struct {
	*Folder
	realRoot string
	visited  map[string]bool // the real paths of directories
}

// walk lists one directory and those below it. name is its path within the folder.
func (w *walker) walk(ctx context.Context, dir, name string) error {
	target, err := realPath(dir)
	if err != nil {
		return err
	}
	if w.visited[target] || name != "" && w.leadsBack(target, name) {
		w.strays++
		return nil
	}
	w.visited[target] = true
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.add(ctx, entry, filepath.Join(dir, entry.Name()), path.Join(name, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// leadsBack reports whether a directory that was reached under some name holds the whole folder, or is a part of it that
// is listed under another name.
func (w *walker) leadsBack(target, name string) bool {
	if below, err := filepath.Rel(target, w.realRoot); err == nil && filepath.IsLocal(below) {
		return true
	}
	own, err := filepath.Rel(w.realRoot, target)
	if err != nil || !filepath.IsLocal(own) {
		return false
	}
	own = filepath.ToSlash(own)
	return own != name && !slices.ContainsFunc(strings.Split(own, "/"), isSystemFile)
}

func (w *walker) add(ctx context.Context, entry os.DirEntry, full, name string) error {
	if isSystemFile(entry.Name()) {
		w.strays++
		w.hidden++
		return nil
	}
	mode := entry.Type()
	if !mode.IsRegular() {
		info, err := os.Stat(full)
		if err != nil {
			return err
		}
		mode = info.Mode()
	}
	switch {
	case mode.IsRegular():
		return w.addFile(full, name)
	case mode.IsDir():
		return w.walk(ctx, full, name)
	}
	w.strays++
	return nil
}

// realPath returns an absolute path that goes through no link.
func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func (f *Folder) addFile(full, name string) error {
	if strings.EqualFold(name, labelsFile) {
		f.labelsPath = full
		return nil
	}
	isImage, err := imaging.IsImage(full)
	if isImage {
		f.Paths = append(f.Paths, full)
		f.names = append(f.names, name)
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
