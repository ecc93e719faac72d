package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/vault"
)

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export --key FILE --store URL [--out PATH]",
		Short: "Decrypt everything, as it went in",
		Long: `Export prints the rows as CSV, in the order in which they came. With --out it writes a
new file instead, as its name ends: .csv, or for vectors .npy, .fvecs, .bvecs or .ivecs,
with any labels beside it in NAME.labels.csv.
For a vault of images, any other name is a directory for the original files.

Cells are as they were read, but dates such as 01/02/2024 come back as 2024-02-01, codes
given to --missing as empty cells, and all numbers with one decimal mark. Quoting and title
lines are not kept. A row of empty cells comes back in its place. Vectors are the same
numbers, and in .npy the same type (float16 as float32).

Unlike search and get, export does not escape cells that a spreadsheet would take for
formulas. It writes nothing outside the directory, and replaces no file that differs.`,
		Args: cobra.NoArgs,
	}
	var out string
	config := onVault(cmd, func(v *vault.Vault, _ []string) error { return export(cmd.Context(), v, out) })
	cmd.PreRun = func(*cobra.Command, []string) {
		if (out == "" || out == "-") && term.IsTerminal(int(os.Stdout.Fd())) {
			config.Progress = nil // a bar would be drawn among the rows
		}
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "the `path` to write to")
	return cmd
}

func export(ctx context.Context, v *vault.Vault, out string) error {
	images := v.Schema().Images != nil
	switch format := strings.ToLower(strings.TrimPrefix(filepath.Ext(out), ".")); {
	case out == "" && images:
		return errors.New("the vault holds images; name a directory for them with --out, or a .csv or .npy file for their features")
	case out == "" || out == "-":
		return v.ExportCSV(ctx, os.Stdout)
	case format == "csv":
		return writeNew(out, func(w io.Writer) error { return v.ExportCSV(ctx, w) })
	case format == "npy" || strings.HasSuffix(format, "vecs"):
		return exportVectors(ctx, v, out, format)
	case images:
		return v.ExportImages(ctx, out)
	}
	return fmt.Errorf("%s must end in .csv, or for vectors in .npy, .fvecs, .bvecs or .ivecs", out)
}

// exportVectors puts any labels in a file beside the vectors, where a later build looks for them. That file comes first,
// so that the vectors are never seen without it.
func exportVectors(ctx context.Context, v *vault.Vault, path, format string) error {
	labels := strings.TrimSuffix(path, filepath.Ext(path)) + ".labels.csv"
	if _, err := os.Stat(labels); err == nil { // even for vectors that have no labels, which would seem to have these
		return existsError(labels)
	}
	var labelled bool
	err := writeNew(path, func(w io.Writer) error {
		var cells bytes.Buffer
		err := v.ExportVectors(ctx, w, format, &cells)
		if err != nil || cells.Len() == 0 {
			return err
		}
		err = writeNew(labels, func(w io.Writer) error {
			_, err := cells.WriteTo(w)
			return err
		})
		labelled = err == nil
		return err
	})
	if err != nil && labelled {
		return errors.Join(err, os.Remove(labels))
	}
	return err
}

// writeNew creates a file for its owner alone, whole or not at all.
func writeNew(path string, write func(io.Writer) error) error {
	err := disk.Create(path, write)
	if errors.Is(err, fs.ErrExist) {
		return existsError(path)
	}
	return err
}

func existsError(path string) error {
	return fmt.Errorf("%s already exists; remove it, or choose another name", path)
}
