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
	"github.com/hushknn/hushknn/cmd/internal/vaultrows"
	"github.com/hushknn/hushknn/internal/interrupt"
	"github.com/hushknn/hushknn/vault"
)

func addCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add --key FILE --store URL ROWS",
		Short: "Add rows",
		Long: `Add appends rows, all or none. They may bring new classes and extra columns, and are scaled
as the first rows were. Any number of writers may work at once, and one that is killed
leaves the last version whole.

A column that was constant, or had no values, counts in distances from the add whose rows
vary in it. That add takes the column's mean and deviation from all the rows, fills its gaps
with the new mean, and takes about as long as compact. An empty column gets the kind that
build would give its first 1,000 values, and queries need it from then on. Columns given to
--ignore, and extra ones that came with an add, never count.`,
		Args: oneSource,
	}
	var (
		sources *cli.SourceOptions
		replace bool
	)
	onVault(cmd, func(v *vault.Vault, args []string) error {
		add := v.Add
		if replace {
			add = v.Replace
		}
		receipt, err := add(cmd.Context(), sources.Source(args[0]))
		if err != nil {
			return err
		}
		cli.PrintNotes(os.Stderr, receipt.Notes...)
		noteRead(receipt.Report)
		fmt.Printf("Added %s, numbered from %d. The vault has %d.\n", count(receipt.Rows, "row"), receipt.First, v.Info().Rows)
		if replace {
			fmt.Printf("Replaced %s.\n", count(receipt.Replaced, "row"))
		}
		return nil
	})
	cmd.Flags().BoolVar(&replace, "replace", false, "let a row take the place of the one that has its id")
	sources = cli.SourceFlags(cmd.Flags())
	return cmd
}

func deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete --key FILE --store URL {ID... | --from FILE | --where COL=VALUE}",
		Short: "Delete rows, by the ids that search prints or by their cells",
		Long: `Delete takes rows out of every later answer. One unknown id stops them all. The store keeps
the rows, encrypted, until 'vault compact'. 'vault search --help' gives the forms of --where.`,
	}
	var (
		from  string
		where []string
	)
	onVault(cmd, func(v *vault.Vault, ids []string) (err error) {
		var deleted int
		switch {
		case len(where) == 0:
			deleted, err = deleteIDs(cmd.Context(), v, ids, from)
		case len(ids) == 0 && from == "":
			deleted, err = deleteWhere(cmd.Context(), v, where)
		default:
			err = errors.New("choose the rows to delete either by their ids or with --where")
		}
		switch {
		case err != nil:
			return err
		case deleted == 0:
			fmt.Println("Deleted 0 rows: none passes the conditions.")
		default:
			fmt.Printf("Deleted %s. The store keeps the encrypted data until 'vault compact'.\n", count(deleted, "row"))
		}
		return nil
	})
	cmd.Flags().StringVar(&from, "from", "", "a `file` with an id on each line, or - for standard input")
	cmd.Flags().StringArrayVar(&where, "where", nil,
		"delete the rows that pass a `condition`, such as ward=icu,day or age=40..65; if repeated, all of them")
	return cmd
}

func deleteIDs(ctx context.Context, v *vault.Vault, ids []string, from string) (deleted int, err error) {
	if from != "" {
		listed, err := readLines(ctx, from)
		if err != nil {
			return 0, err
		}
		ids = append(ids, listed...)
	}
	if len(ids) == 0 {
		return 0, errors.New("name the ids to delete, or a file of them with --from, or a condition with --where")
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	if err := mend(ctx, v); err != nil {
		return 0, err
	}
	return len(ids), v.Delete(ctx, ids)
}

func deleteWhere(ctx context.Context, v *vault.Vault, where []string) (deleted int, err error) {
	conditions, err := vaultrows.ParseConditions(where)
	if err != nil {
		return 0, err
	}
	if err := mend(ctx, v); err != nil {
		return 0, err
	}
	return v.DeleteWhere(ctx, conditions)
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
		Long: `Compact merges the rows into one partition. Afterwards the store no longer has the deleted
rows, the names of classes that only they had, or the litter of writes that were killed.
Other writers may go on meanwhile.

It cannot reach a bucket's old versions, snapshots or other copies of the store. Deleted rows
leave another client's local copy when that client next opens the vault. Their share of the
columns' means and deviations, and of an image model, stays until you export and build again.`,
		Args: cobra.NoArgs,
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
