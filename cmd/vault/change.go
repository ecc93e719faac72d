package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/internal/interrupt"
	"github.com/hushknn/hushknn/vault"
)

func addCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add --key FILE --store URL ROWS",
		Short: "Add rows",
		Args:  oneSource,
	}
	var sources *cli.SourceOptions
	onVault(cmd, func(v *vault.Vault, args []string) error {
		receipt, err := v.Add(cmd.Context(), sources.Source(args[0]))
		if err != nil {
			return err
		}
		cli.PrintNotes(os.Stderr, receipt.Notes...)
		noteRead(receipt.Report)
		fmt.Printf("Added %s, numbered from %d. The vault has %d.\n", count(receipt.Rows, "row"), receipt.First, v.Info().Rows)
		return nil
	})
	sources = cli.SourceFlags(cmd.Flags())
	return cmd
}

func deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete --key FILE --store URL [--from FILE] [ID...]",
		Short: "Delete rows, by the ids that search prints",
	}
	var from string
	onVault(cmd, func(v *vault.Vault, ids []string) error {
		if from != "" {
			listed, err := readLines(cmd.Context(), from)
			if err != nil {
				return err
			}
			ids = append(ids, listed...)
		}
		if len(ids) == 0 {
			return errors.New("name the ids to delete, or a file of them with --from")
		}
		slices.Sort(ids)
		ids = slices.Compact(ids)
		if err := mend(cmd.Context(), v); err != nil {
			return err
		}
		if err := v.Delete(cmd.Context(), ids); err != nil {
			return err
		}
		fmt.Printf("Deleted %s. The store keeps the encrypted data until 'vault compact'.\n", count(len(ids), "row"))
		return nil
	})
	cmd.Flags().StringVar(&from, "from", "", "a `file` with an id on each line, or - for standard input")
	return cmd
}

// mend does what a deletion or a compaction would do first anyway, so as to tell the user what changed.
func mend(ctx context.Context, v *vault.Vault) error {
	notes, err := v.Mend(ctx)
	cli.PrintNotes(os.Stderr, notes...)
	return err
}

// readLines returns the lines of a file that are not blank.
func readLines(ctx context.Context, path string) (lines []string, err error) {
	file, err := interrupt.OpenInput(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	scanner := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	for scanner.Scan() {
		if line := scanner.Text(); strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	return lines, scanner.Err()
}

func compactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compact --key FILE --store URL",
		Short: "Partition all the rows afresh, and remove deleted ones from the store",
		Args:  cobra.NoArgs,
	}
	onVault(cmd, func(v *vault.Vault, _ []string) error {
		if err := mend(cmd.Context(), v); err != nil {
			return err
		}
		removed, err := v.Compact(cmd.Context())
		if err != nil {
			return err
		}
		fmt.Printf("Removed %s from the store.\n", count(removed, "object"))
		return printInfo(v)
	})
	return cmd
}
