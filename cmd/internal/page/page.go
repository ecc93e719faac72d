// Package page holds the page that a gateway serves at /.
//
// Its files are the same for every federation, and so need no token. Their scripts sign in, read the API, and put what it
// says into the document as text.
package page

import (
	"embed"
	"net/http"
	"path"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
)

// Folder starts the path of each file that the page loads.
const Folder = "/page/"

//go:embed files
var files embed.FS

// policy lets the page load and call nothing but its own server, and keeps it out of frames. Under Trusted Types with no
// policy, a script that tried to turn a string into markup would fail.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// types are not left to package mime, which takes them from the machine's settings.
var types = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Routes returns those of the page and its files, by path.
func Routes() map[string]httpserver.Route {
	routes := make(map[string]httpserver.Route)
	entries, _ := files.ReadDir("files") // embedded files can always be read
	for _, entry := range entries {
		at := Folder + entry.Name()
		if entry.Name() == "index.html" {
			at = "/"
		}
		routes[at] = route(entry.Name())
	}
	return routes
}

func route(name string) httpserver.Route {
	content, _ := files.ReadFile("files/" + name)
	serve := func(w http.ResponseWriter, _ *http.Request) error {
		header := w.Header()
		header.Set("Content-Type", types[path.Ext(name)])
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		_, _ = w.Write(content) // it fails only if the client has gone
		return nil
	}
	return httpserver.Route{Method: http.MethodGet, Public: true, Handle: serve}
}
