package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/protocol"
)

// A tuner is a master, here or behind a server.
type tuner interface {
	Tune(context.Context, protocol.TuneOptions) (*protocol.Tuning, error)
	Evaluate(context.Context, protocol.TuneOptions) (*protocol.Tuning, error)
}

// A runKind is tuning or evaluation.
type runKind struct {
	check func(*protocol.Federation, protocol.TuneOptions) error
	run   func(tuner, context.Context, protocol.TuneOptions) (*protocol.Tuning, error)
	print func(*cobra.Command, *protocol.Tuning) error
}

var (
	tuning     = runKind{check: (*protocol.Federation).CheckTuning, run: tuner.Tune, print: printTuned}
	evaluation = runKind{check: (*protocol.Federation).CheckEvaluation, run: tuner.Evaluate, print: printRunScores}
)

const aboutRuns = `
The file must say tune = true, and at least three sites must have rows. No row
leaves a site in the clear, and no budget is charged. A site takes part in five
runs, and in five more after each 'slave accept --tune'. Each saves a page, in
its state directory, that compares the federation with that site alone.`

func tuneCommand() *cobra.Command {
	return withRunFlags(tuning, &cobra.Command{
		Use:   "tune (--federation FILE --key FILE | --server URL)",
		Short: "Print the federation file with a learned scale, metric, k and threshold",
		Long: `Tune learns the scale, the columns' weights, k and, for two classes, a threshold,
and prints the federation file with them. The scores that it reports are for rows
that had no part in the choice.
` + aboutRuns,
		Example: "  master tune --federation federation.toml --key master.key --report report.html > tuned.toml",
	})
}

func evaluateCommand() *cobra.Command {
	return withRunFlags(evaluation, &cobra.Command{
		Use:     "evaluate (--federation FILE --key FILE | --server URL)",
		Short:   "Cross-validate the federation as it stands",
		Long:    "Evaluate scores the federation on the sites' own rows, and prints the scores as CSV.\n" + aboutRuns,
		Example: "  master evaluate --federation federation.toml --key master.key --report report.html",
	})
}

// runOptions are the flags of any command that tunes.
type runOptions struct{ score, page string }

func (o *runOptions) addFlags(cmd *cobra.Command, scoreUsage string) {
	cmd.Flags().StringVar(&o.score, "score", "", scoreUsage+": accuracy, balanced_accuracy, auc, average_precision, rmse or mae")
	cmd.Flags().StringVar(&o.page, "report", "",
		"save the curves, the columns' weights and what averaging cost as a page in this `file`")
}

func withRunFlags(kind runKind, cmd *cobra.Command) *cobra.Command {
	local := masterFlags(cmd)
	remote := remoteFlags(cmd, "")
	var o runOptions
	o.addFlags(cmd, "the `score` that counts")
	cmd.MarkFlagsOneRequired("federation", "server")
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("server") {
			client, err := remote.client(local.wait)
			if err != nil {
				return err
			}
			defer client.Close()
			return o.runAndPrint(cmd, kind, client)
		}
		f, key, err := local.files.Read()
		if err != nil {
			return err
		}
		if err := kind.check(f, protocol.TuneOptions{Score: o.score}); err != nil {
			return err
		}
		master, err := local.start(cmd.Context(), f, key)
		if err != nil {
			return err
		}
		defer master.Close()
		return o.runAndPrint(cmd, kind, master)
	}
	return cmd
}

func (o *runOptions) runAndPrint(cmd *cobra.Command, kind runKind, t tuner) error {
	found, err := o.run(cmd, kind, t)
	if found == nil {
		return err
	}
	return errors.Join(err, kind.print(cmd, found))
}

// run shows a run's progress and summary, and saves its report. If only the saving fails, it returns what was found too.
func (o *runOptions) run(cmd *cobra.Command, kind runKind, t tuner) (*protocol.Tuning, error) {
	if o.page != "" { // a bad path must not cost the sites a run
		file, err := os.OpenFile(o.page, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return nil, fmt.Errorf("--report: %w", err)
		}
		defer file.Close()
	}
	const steps = 100
	bar := command.Progress(cmd.Name(), steps)
	progress := func(done float64) { _ = bar.Set(int(done * steps)) }
	found, err := kind.run(t, cmd.Context(), protocol.TuneOptions{Score: o.score, Progress: progress})
	_ = bar.Finish()
	if errors.Is(err, protocol.ErrTuned) {
		return nil, fmt.Errorf("%w, with 'slave accept --tune'", err)
	} else if err != nil {
		return nil, err
	}
	cmd.PrintErrln(strings.Join(found.Summary, "\n"))
	if o.page != "" {
		err = os.WriteFile(o.page, found.Report, 0o666)
	}
	return found, err
}

func printTuned(cmd *cobra.Command, found *protocol.Tuning) error {
	return printOrKeep(cmd, found.Federation)
}

func printRunScores(cmd *cobra.Command, found *protocol.Tuning) error {
	names := slices.Sorted(maps.Keys(found.Scores))
	text := fmt.Sprintf("k,rows,%s\n%d,%d", strings.Join(names, ","), found.Federation.K, found.Rows)
	for _, name := range names {
		text += fmt.Sprintf(",%.6g", found.Scores[name])
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
}
