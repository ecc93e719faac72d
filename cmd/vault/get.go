package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/vaultrows"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

type getOptions struct {
	vault.GetOptions
	from string
	save string
}

func getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get --key FILE --store URL [--from FILE] [ID...]",
		Short: "Print rows, by the ids that search prints",
		Long: `Get prints CSV with a line for each id: the id, the row's cells, and the numbers of any
vector. One unknown id stops them all.`,
		Example: `  vault get --key my.key --store ./store P17 P230
  vault get --key my.key --store ./store --save found/ cats/tabby.jpg`,
	}
	var o getOptions
	onVault(cmd, func(v *vault.Vault, ids []string) error { return o.run(cmd.Context(), v, ids) })
	flags := cmd.Flags()
	flags.StringVar(&o.from, "from", "", "a `file` with an id on each line, or - for standard input")
	flags.StringSliceVar(&o.Columns, "columns", nil, "print only the columns with these `names`, and no vector")
	flags.StringVar(&o.save, "save", "", "a `directory` for the images' original files")
	return cmd
}

func (o *getOptions) run(ctx context.Context, v *vault.Vault, ids []string) error {
	if o.save != "" && v.Schema().Images == nil {
		return errSavesNoImages
	}
	if o.from != "" {
		listed, err := readLines(ctx, o.from)
		if err != nil {
			return err
		}
		ids = append(ids, listed...)
	}
	if len(ids) == 0 {
		return errors.New("name the ids to get, or a file of them with --from")
	}
	found, err := v.Get(ctx, ids, o.GetOptions)
	if err != nil {
		return err
	}
	if o.save != "" {
		if err := saveOriginals(ctx, v, found.Rows, o.save); err != nil {
			return err
		}
	}
	return vaultrows.WriteSelection(table.NewWriter(os.Stdout), found)
}

var errSavesNoImages = errors.New("--save fetches images, and this vault holds none")

func saveOriginals(ctx context.Context, v *vault.Vault, rows []vault.Row, dir string) error {
	folder, err := vault.CreateFolder(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	serials := make([]int, len(rows))
	for i, row := range rows {
		serials[i] = row.Serial
	}
	return v.Originals(ctx, serials, func(f vault.File) error { return folder.Save(f.Name, f.Data) })
}
