package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"html"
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

//go:embed sheet_head.html
var sheetHead string

const (
	thumbnailSide = 320 // twice what is shown, for sharp screens
	matchFolder   = "matches/"
)

// A sheet is a contact sheet: each query beside its neighbours.
type sheet struct {
	results []result

	folder     *vault.Folder
	thumbnails sync.Map // from a query's name or a match's serial, to a file
}

// A result is one query and its neighbours.
type result struct {
	query   string
	matches []vault.Match
}

// save writes the matches' original files, thumbnails and index.html. The queries were read from source.
func (s *sheet) save(ctx context.Context, v *vault.Vault, source, dir string) (err error) {
	s.folder, err = vault.CreateFolder(dir)
	if err != nil {
		return err
	}
	defer s.folder.Close()

	var serials []int
	var queries errgroup.Group
	queries.SetLimit(runtime.GOMAXPROCS(0))
	for _, r := range s.results {
		for _, m := range r.matches {
			serials = append(serials, m.Serial)
		}
		queries.Go(func() error { return s.saveQuery(r.query, vault.ImagePath(source, r.query)) })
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
	if err := s.folder.Replace("index.html", s.page()); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "wrote", filepath.Join(dir, "index.html"))
	return nil
}

// saveQuery does nothing for a query that was given as a vector.
func (s *sheet) saveQuery(name, path string) error {
	if !imaging.Recognize(path) {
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

// page returns index.html. Names and labels are the user's text, so every string goes in through writeHTML.
func (s *sheet) page() []byte {
	page := bytes.NewBufferString(sheetHead)
	for _, r := range s.results {
		writeHTML(page, "<section>\n"+`<figure class="query">`)
		if thumbnail := s.thumbnail(r.query); thumbnail != "" {
			writeHTML(page, `<img src="%s" alt="query" loading="lazy">`, thumbnail)
		}
		writeHTML(page, "\n<figcaption><b>Query</b><span>%s</span></figcaption></figure>\n", r.query)
		writeHTML(page, `<div class="matches">`+"\n")
		for i, m := range r.matches {
			// The folder in front keeps a name from being taken for a URL's scheme or host.
			link := &url.URL{Path: matchFolder + m.ID}
			title := fmt.Sprintf("%d.", i+1)
			if m.Label != "" {
				title += " " + m.Label
			}
			writeHTML(page, `<figure><a href="%s"><img src="%s" alt="%s" loading="lazy"></a>`+"\n",
				link.EscapedPath(), s.thumbnail(m.Serial), m.ID)
			writeHTML(page, "<figcaption><b>%s</b><span>distance %s</span><span>%s</span></figcaption></figure>\n",
				title, fmt.Sprintf("%.4g", m.Distance), m.ID)
		}
		writeHTML(page, "</div>\n</section>\n")
	}
	writeHTML(page, "</html>\n")
	return page.Bytes()
}

// thumbnail returns the file of a query's name or a match's serial, or "" if it has none.
func (s *sheet) thumbnail(key any) string {
	name, _ := s.thumbnails.Load(key)
	file, _ := name.(string)
	return file
}

// markup is HTML that is written in this program. A constant converts to it by itself, and a string variable does not.
type markup string

// writeHTML puts an escaped text in place of each %s, which must stand between tags or in a quoted attribute.
func writeHTML(page *bytes.Buffer, format markup, texts ...string) {
	escaped := make([]any, len(texts))
	for i, text := range texts {
		escaped[i] = html.EscapeString(text)
	}
	fmt.Fprintf(page, string(format), escaped...)
}
