package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/cmd/internal/schemajson"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify --key FILE --store URL",
		Short: "Fetch and authenticate everything",
		Args:  cobra.NoArgs,
	}
	onVault(cmd, func(v *vault.Vault, _ []string) error {
		found, err := v.Verify(cmd.Context())
		if err != nil {
			return err
		}
		fmt.Printf("Version %d is whole: %s, %s.\n", v.Info().Version, count(found.Objects, "object"), cli.Size(found.Bytes))
		if found.Unneeded > 0 {
			fmt.Printf("'vault compact' would remove %s that it does not need.\n", count(found.Unneeded, "object"))
		}
		if found.RekeyUnfinished {
			fmt.Println("A change of key was cut short, and the old key may still open earlier versions. 'vault compact' erases them.")
		}
		return nil
	})
	return cmd
}

func infoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info --key FILE --store URL",
		Short: "Describe a vault",
		Long:  "Info describes the newest version. Two clients that show one hash have been shown the same vault.",
		Args:  cobra.NoArgs,
	}
	var asJSON bool
	onVault(cmd, func(v *vault.Vault, _ []string) error {
		if err := warnOfDoubt(cmd.Context(), v); err != nil {
			return err
		}
		if !asJSON {
			return printInfo(v)
		}
		out := json.NewEncoder(os.Stdout)
		out.SetIndent("", "  ")
		return out.Encode(struct {
			vault.Info
			Schema *schemajson.Schema `json:"schema"`
		}{Info: v.Info(), Schema: schemajson.New(v.Schema())})
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with the schema")
	return cmd
}

func printInfo(v *vault.Vault) error {
	info := v.Info()
	schema := v.Schema()
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "rows\t%d", info.Rows)
	if info.Deleted > 0 {
		fmt.Fprintf(out, ", and %d deleted but not yet compacted away", info.Deleted)
	}
	fmt.Fprintf(out, "\nfeatures\t%s; %s distance, scaling %s\n", describeFeatures(schema), info.Metric, info.Scaling)
	if schema.Regress {
		fmt.Fprintf(out, "label\t%q, a quantity\n", schema.Label)
	} else if schema.Label != "" {
		fmt.Fprintf(out, "label\t%q, one of %d\n", schema.Label, len(schema.Classes))
	}
	fmt.Fprintf(out, "stored\t%s in %s", cli.Size(info.Bytes), count(info.Blocks, "block"))
	if info.FileBytes > 0 {
		fmt.Fprintf(out, ", and %s of images", cli.Size(info.FileBytes))
	}
	fmt.Fprintf(out, "; version %d, %s\n", info.Version, count(info.Segments, "segment"))
	fmt.Fprintf(out, "hash\t%s\n", info.Hash)

	fetches := fmt.Sprintf("%d bytes in %s", info.QueryBytes, count(info.QueryBlocks, "block"))
	if info.HeldOut == 0 {
		fmt.Fprintf(out, "a query fetches\t%s: every row\nrecall\t1, since every search is exact\n", fetches)
		return out.Flush()
	}
	if l := info.LSH; l != nil {
		fmt.Fprintf(out, "partition\tlsh: %s of %s, %s\n", count(l.Functions, "function"), count(l.Bits, "bit"), count(l.Divisions, "division"))
	} else {
		fmt.Fprintln(out, "partition\tkmeans")
	}
	share := 100 * float64(info.QueryBytes) / float64(info.Bytes)
	fmt.Fprintf(out, "a query fetches\t%s: %.2f%% of the vault, and more if its evidence asks\n", fetches, share)
	if info.Recall == 0 {
		fmt.Fprintf(out, "recall\t%.3f for k = 10, measured on %d held-out rows\n", info.MeasuredRecall, info.HeldOut)
	} else {
		fmt.Fprintf(out, "recall\t%.3f for k = 10 or any other: each query reads until it expects that\n", info.Recall)
	}
	return out.Flush()
}

func describeFeatures(schema *table.Schema) string {
	const mostNames = 8
	switch {
	case schema.Images != nil:
		return fmt.Sprintf("%d from images (%s), version %d", schema.Dimensions, schema.Images.Features, schema.Images.Version)
	case schema.Dimensions > 0:
		return count(schema.Dimensions, "dimension")
	case len(schema.Columns) > mostNames:
		return count(len(schema.Columns), "column")
	}
	var names []string
	for _, c := range schema.Columns {
		names = append(names, fmt.Sprintf("%q", c.Name))
	}
	return strings.Join(names, ", ")
}
