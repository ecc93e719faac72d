package vault_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	config := vault.Config{Store: filepath.Join(dir, "store"), Key: filepath.Join(dir, "my.key")}
	if err := vault.GenerateKey(config.Key); err != nil {
		log.Fatal(err)
	}
	rows := table.Source{Path: "rows", ID: "name", Input: strings.NewReader("name,x,y\nhome,0,0\nshop,3,4\nwork,30,40\n")}
	v, _, err := vault.Build(ctx, config, rows, vault.Options{Scaling: "none"})
	if err != nil {
		log.Fatal(err)
	}
	defer v.Close()

	queries, _, err := v.Schema().Encode("queries", []string{"x", "y"}, [][]string{{"3", "0"}})
	if err != nil {
		log.Fatal(err)
	}
	found, err := v.Search(ctx, queries.Rows, vault.SearchOptions{K: 2})
	if err != nil {
		log.Fatal(err)
	}
	for _, match := range found[0] {
		fmt.Println(match.ID, match.Distance)
	}
	// Output:
	// home 3
	// shop 4
}
