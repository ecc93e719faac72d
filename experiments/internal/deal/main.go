// Deal writes the files of each party to the compose federation: for every data
// set, DIR/data/master/SET.csv holds the queries and DIR/data/siteN/SET.csv one
// site's rows. DIR/state is left empty, for an image to mount a volume on.
//
// Usage:
//
//	deal DIR
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/hushknn/hushknn/internal/dataset"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: deal DIR")
	}
	if err := deal(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func deal(out string) error {
	for _, set := range dataset.All() {
		files := map[string][]byte{"master": set.QueriesCSV()}
		for site := range dataset.MaxSites {
			files[fmt.Sprintf("site%d", site+1)] = set.SiteCSV(site)
		}
		for party, text := range files {
			dir := filepath.Join(out, "data", party)
			if err := os.MkdirAll(dir, 0o755); err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(dir, set.Name+".csv"), text, 0o644); err != nil {
				return err
			}
		}
	}
	return os.MkdirAll(filepath.Join(out, "state"), 0o700)
}
