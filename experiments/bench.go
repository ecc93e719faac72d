package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/experiments/internal/bench"
)

type benchOptions struct {
	bench.Options
	only, peer, out string
}

func benchCommand() *cobra.Command {
	var o benchOptions
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Time every feature through every interface, beside its peer",
		Example: `  experiments bench
  experiments bench --only '^read/|http$' --dir inputs`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.PersistentFlags()
	flags.StringVar(&o.Dir, "dir", "", "keep the generated inputs in this `folder`, and reuse them")
	flags.StringVar(&o.Bin, "bin", "", "the `folder` of master, slave and vault (default: build them)")
	flags.StringVar(&o.peer, "peer", "python3 experiments/peers/bench.py", "the `command` that times the peers, or '' for none")
	flags.Uint64Var(&o.Seed, "seed", 1, "the inputs' seed")
	cmd.Flags().StringVar(&o.only, "only", "", "run the cases whose names match this `regexp`")
	cmd.Flags().StringVar(&o.out, "out", "", "also save the report in this `folder`")

	cmd.AddCommand(&cobra.Command{
		Use:   "case NAME SIZE",
		Short: "Run one case in this process, as for a profile",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			size, err := strconv.Atoi(args[1])
			if err != nil {
				return err
			}
			return o.runCase(cmd, args[0], size)
		},
	})
	return cmd
}

func (o benchOptions) run(cmd *cobra.Command) error {
	only, err := regexp.Compile(o.only)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	temp, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if err := o.prepare(cmd.Context(), temp, true); err != nil {
		return err
	}

	oneCase := []string{self, "bench", "case", "--dir", o.Dir, "--bin", o.Bin, "--peer", o.peer, "--seed", fmt.Sprint(o.Seed)}
	r, err := bench.Run(cmd.Context(), only, oneCase, cmd.ErrOrStderr())
	if r == nil {
		return err
	}
	fmt.Fprint(cmd.OutOrStdout(), r.Markdown())
	if o.out != "" {
		err = errors.Join(err, r.Save(o.out, "bench"))
	}
	return err
}

func (o benchOptions) runCase(cmd *cobra.Command, name string, size int) error {
	temp, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	needsCommands := !strings.HasSuffix(name, "/library")
	if err := o.prepare(cmd.Context(), temp, needsCommands); err != nil {
		return err
	}
	o.PeerCommand = strings.Fields(o.peer)
	return bench.Measure(cmd.Context(), o.Options, name, size, cmd.OutOrStdout())
}

// prepare uses a temporary folder for the inputs and the commands, where the flags give no other.
func (o *benchOptions) prepare(ctx context.Context, temp string, needsCommands bool) error {
	o.Dir = cmp.Or(o.Dir, temp)
	if err := os.MkdirAll(o.Dir, 0o777); err != nil {
		return err
	}
	if o.Bin != "" || !needsCommands {
		return nil
	}
	o.Bin = temp
	return buildCommands(ctx, o.Bin)
}

// buildCommands builds master, slave and vault in a folder.
func buildCommands(ctx context.Context, folder string) error {
	build := exec.CommandContext(ctx, "go", "build", "-o", folder+string(filepath.Separator), "./cmd/...")
	out, err := build.CombinedOutput()
	if err != nil {
		return fmt.Errorf("building the commands: %w; run this from the top of the source tree, or give --bin\n%s", err, out)
	}
	return nil
}
