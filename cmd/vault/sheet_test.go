package main

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/hushknn/hushknn/vault"
)

// readSheet parses the page for one name, and returns its tags with their attributes' names, its text, and its link.
func readSheet(t *testing.T, name string) (structure []string, text, link string) {
	t.Helper()
	s := &sheet{results: []result{{query: name, matches: []vault.Match{{ID: name, Label: name}}}}}
	s.thumbnails.Store(name, "thumbnails/1.jpg")
	s.thumbnails.Store(0, "thumbnails/2.jpg")
	document, err := html.Parse(bytes.NewReader(s.page()))
	if err != nil {
		t.Fatal(err)
	}
	for node := range document.Descendants() {
		if node.Type == html.TextNode {
			text += node.Data + "\n"
			continue
		}
		structure = append(structure, node.Data)
		for _, attribute := range node.Attr {
			structure = append(structure, attribute.Key)
			switch attribute.Key {
			case "href":
				link = attribute.Val
			case "alt":
				text += attribute.Val + "\n"
			}
		}
	}
	return structure, text, link
}

func TestTheSheetKeepsUsersTextAsText(t *testing.T) {
	plain, _, _ := readSheet(t, "plain.png")
	for _, name := range []string{
		`<script>alert(1)</script>`, `" onerror="alert(1)`, `' x='`, "javascript:alert(1)", "//host/a?b#c", "&amp; %s 100%", "<!--", "é+ü",
	} {
		structure, text, link := readSheet(t, name)
		if !slices.Equal(structure, plain) {
			t.Errorf("%s changed the page to %v", name, structure)
		}
		if n := strings.Count(text, name+"\n"); n != 4 {
			t.Errorf("%s is shown %d times, not as the query, the label, the id and the image's text", name, n)
		}
		target, err := url.Parse(link)
		if err != nil || target.Path != matchFolder+name || target.Scheme+target.Host+target.RawQuery+target.Fragment != "" {
			t.Errorf("%s links to %s", name, link)
		}
	}
}
