package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/experiments/internal/vaultbench"
)

type vaultOptions struct {
	vaultbench.Options
	sets      []string
	peer, out string
}

func vaultCommand() *cobra.Command {
	var o vaultOptions
	cmd := &cobra.Command{
		Use:   "vault",
		Short: "Measure the vault's partitions as Peng et al. do, or race it against FAISS",
		Long: `Vault compares SANN_P, mSANN_P and the default partition on the paper's measures, against
m, the number of divisions, and k. With --peer it races the default against an index that
is not encrypted instead, at equal recall.

The sets are gaussian64 and gaussian256, which it makes; sift and cities, which it reads from
sift/base.bvecs, sift/queries.fvecs and cities/cities.csv under --public; and fashion.
With --peer there is also embedding, which it makes.
At a million rows, gaussian256 needs up to 25 GB of disk.`,
		Example: `  experiments vault --public data --out out
  experiments vault --sets fashion --queries 10000 --peer "python3 experiments/peers/ivf.py"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.sets, "sets", nil, "the `names` of the data sets (default: the Gaussians, and with --public sift and cities)")
	flags.StringVar(&o.Public, "public", "", "the `folder` that holds sift and cities")
	flags.StringVar(&o.Fashion, "fashion", "/usr/share/datasets/fashion-mnist", "the `folder` that holds Fashion-MNIST")
	flags.IntVar(&o.Rows, "rows", 1_000_000, "the rows of each set that is made")
	flags.IntVar(&o.SweepRows, "sweep-rows", 100_000, "the most rows with which to vary m and the divisions")
	flags.IntVar(&o.Queries, "queries", 1000, "the most queries")
	flags.StringVar(&o.Work, "work", "", "a `folder` that keeps vaults and accuracies, so that another run only times them")
	flags.StringVar(&o.peer, "peer", "", "a `command` to race against")
	flags.StringVar(&o.out, "out", "", "also save the report, with its plots, in this `folder`")
	return cmd
}

func (o vaultOptions) run(cmd *cobra.Command) (err error) {
	if o.sets == nil {
		o.sets = []string{"gaussian64", "gaussian256"}
		if o.Public != "" {
			o.sets = append(o.sets, "sift", "cities")
		}
	}
	r := report.New("The vault")
	if o.peer != "" {
		err = vaultbench.Race(cmd.Context(), r, o.Options, o.sets, strings.Fields(o.peer))
	} else {
		err = vaultbench.Paper(cmd.Context(), r, o.Options, o.sets)
	}
	if err != nil {
		return err
	}
	fmt.Fprint(cmd.OutOrStdout(), r.Markdown())
	if o.out == "" {
		return nil
	}
	return r.Save(o.out, "vault")
}
