package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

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
For a vault of images, any other name is a directory for the original files.`,
		Args: cobra.NoArgs,
	}
	var out string
	onVault(cmd, func(v *vault.Vault, _ []string) error { return export(cmd.Context(), v, out) })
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
		return writeNew(out, func(f *os.File) error { return v.ExportCSV(ctx, f) })
	case format == "npy" || strings.HasSuffix(format, "vecs"):
		return writeNew(out, func(f *os.File) error { return exportVectors(ctx, v, f, format) })
	case images:
		return v.ExportImages(ctx, out)
	}
	return fmt.Errorf("%s must end in .csv, or for vectors in .npy, .fvecs, .bvecs or .ivecs", out)
}

// exportVectors puts any labels in a file beside the vectors, where a later build looks for them.
func exportVectors(ctx context.Context, v *vault.Vault, f *os.File, format string) error {
	var cells bytes.Buffer
	if err := v.ExportVectors(ctx, f, format, &cells); err != nil {
		return err
	}
	if cells.Len() == 0 {
		return nil
	}
	return writeNew(strings.TrimSuffix(f.Name(), filepath.Ext(f.Name()))+".labels.csv", func(f *os.File) error {
		_, err := cells.WriteTo(f)
		return err
	})
}

// writeNew creates a file for its owner alone, and removes it if it cannot be finished.
func writeNew(path string, write func(*os.File) error) error {
	f, err := disk.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists; remove it, or choose another name", path)
	} else if err != nil {
		return err
	}
	if err := errors.Join(write(f), f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
