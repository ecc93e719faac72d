package protocol_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// Three clinics answer a query together, and the master learns only the class.
func Example() {
	ctx := context.Background()
	files := []table.Source{
		{Path: "north", Input: strings.NewReader("age,pulse,risk\n71,95,high\n34,62,low\n")},
		{Path: "south", Input: strings.NewReader("age,pulse,risk\n68,101,high\n29,70,low\n")},
		{Path: "west", Input: strings.NewReader("age,pulse,risk\n45,66,low\n")},
	}
	found, err := table.Infer(ctx, files, table.Hints{Label: "risk"})
	if err != nil {
		log.Fatal(err)
	}
	var sites []protocol.LocalSite
	for i, file := range files {
		sites = append(sites, protocol.LocalSite{Name: file.Path, Data: protocol.Data{Batch: found.Tables[i]}})
	}
	federation, err := protocol.StartLocal(ctx, protocol.DefaultSettings(), found.Schema, sites, protocol.LocalOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer federation.Close()

	queries, _, err := found.Schema.Encode("queries", []string{"age", "pulse"}, [][]string{{"66", "90"}, {"40", "64"}})
	if err != nil {
		log.Fatal(err)
	}
	answers, err := federation.Classify(ctx, queries.Rows)
	if err != nil {
		log.Fatal(err)
	}
	for _, answer := range answers {
		fmt.Println(found.Schema.Classes[int(answer.Label)])
	}
	// Output:
	// high
	// low
}

// A site serves its rows until ctx ends.
func ExampleSlave() {
	ctx := context.Background()
	federation, err := protocol.ReadFederation("federation.toml")
	if err != nil {
		log.Fatal(err)
	}
	key, err := protocol.ReadKey("north.key")
	if err != nil {
		log.Fatal(err)
	}
	rows, report, err := table.Load(ctx, table.Source{Path: "north.csv"}, federation.Schema)
	if err != nil {
		log.Fatal(err)
	}
	slave, err := protocol.NewSlave(federation, key, protocol.Data{Batch: rows, Report: report}, protocol.SlaveOptions{State: "north.state"})
	if err != nil {
		log.Fatal(err)
	}
	if err := slave.Serve(ctx); err != nil {
		log.Fatal(err)
	}
}
