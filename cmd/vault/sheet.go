package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"html/template"
	"image/jpeg"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hushknn/hushknn/imaging"
	"github.com/hushknn/hushknn/vault"
)

//go:embed sheet.html
var sheetTemplate string

const (
	thumbnailSide = 320 // twice what is shown, for sharp screens
	matchFolder   = "matches/"
)

// A sheet is a contact sheet: each query beside its neighbours.
type sheet struct {
	Strips []strip

	folder     *vault.Folder
	thumbnails sync.Map // from a query's name or a match's serial, to a file
}

type strip struct {
	Query   string
	Matches []vault.Match
}

// save writes the matches' original files, thumbnails and index.html. The queries were read from source.
func (s *sheet) save(ctx context.Context, v *vault.Vault, source, dir string) (err error) {
	if s.folder, err = vault.CreateFolder(dir); err != nil {
		return err
	}
	defer s.folder.Close()

	var serials []int
	var queries errgroup.Group
	queries.SetLimit(runtime.GOMAXPROCS(0))
	for _, strip := range s.Strips {
		for _, m := range strip.Matches {
			serials = append(serials, m.Serial)
		}
		queries.Go(func() error { return s.saveQuery(strip.Query, vault.ImagePath(source, strip.Query)) })
	}
	if err := queries.Wait(); err != nil {
		return err
	}
	err = v.Originals(ctx, serials, func(f vault.File) error {
		if err := s.folder.Save(matchFolder+f.Name, f.Data); err != nil {
			return err
		}
		return s.saveThumbnail(f.Serial, f.Data)
	})
	if err != nil {
		return err
	}
	if err := s.savePage(); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "wrote", filepath.Join(dir, "index.html"))
	return nil
}

// saveQuery does nothing for a query that was given as a vector.
func (s *sheet) saveQuery(name, path string) error {
	if isImage, _ := imaging.IsImage(path); !isImage {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return s.saveThumbnail(name, data)
}

func (s *sheet) saveThumbnail(key any, data []byte) error {
	picture, err := imaging.Thumbnail(data, thumbnailSide)
	if err != nil {
		return err
	}
	var small bytes.Buffer
	if err := jpeg.Encode(&small, picture, &jpeg.Options{Quality: 85}); err != nil {
		return err
	}
	hash := sha256.Sum256(data)
	name := fmt.Sprintf("thumbnails/%x.jpg", hash[:12])
	s.thumbnails.Store(key, name)
	return s.folder.Replace(name, small.Bytes())
}

func (s *sheet) savePage() error {
	page := template.Must(template.New("sheet").Funcs(template.FuncMap{
		"thumbnail": func(key any) any {
			name, _ := s.thumbnails.Load(key)
			return name
		},
		"link": func(id string) string { return (&url.URL{Path: matchFolder + id}).EscapedPath() },
		"rank": func(i int) int { return i + 1 },
	}).Parse(sheetTemplate))
	var text bytes.Buffer
	if err := page.Execute(&text, s); err != nil {
		return err
	}
	return s.folder.Replace("index.html", text.Bytes())
}
