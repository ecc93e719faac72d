package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/cmd/internal/results"
	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// outputOptions are the flags that say what to do with answers.
type outputOptions struct {
	explain, stream bool
	scores          string

	undeclared int // how many of the last run's queries had a label that is no class
}

func outputFlags(flags *pflag.FlagSet) *outputOptions {
	var o outputOptions
	flags.BoolVar(&o.explain, "explain", false, "show each query's pairs and mapping table on stderr (dmin and topk)")
	flags.BoolVar(&o.stream, "stream", false,
		"print predictions as they come, so that a failed run leaves some; by default all or none are printed")
	flags.StringVar(&o.scores, "scores", "", "also write the scores of labelled queries to this `file`, as JSON")
	return &o
}

func (o *outputOptions) check(f *protocol.Federation) error {
	if o.explain && !f.Protocol.ShowsDistances() {
		return fmt.Errorf("--explain has nothing to show under %s, where the master sees no pairs; it needs protocol dmin or topk", f.Protocol)
	}
	return nil
}

// A predictor is a master, in this process or behind a server.
type predictor interface {
	Federation() *protocol.Federation
	Stream(ctx context.Context, read func(limit int) (*table.Batch, error), write func(*table.Batch, []protocol.Answer) error) error
}

// predict prints the answers to an input, and then its notes and scores.
func (o *outputOptions) predict(cmd *cobra.Command, master predictor, in *input) error {
	f := master.Federation()
	queries, err := in.open(cmd.Context(), f.Schema)
	if err != nil {
		return err
	}
	feed := newFeed(cmd.Context(), queries)
	defer feed.close()
	release := feed.stopOnHangup()
	defer release()

	out := &output{stdout: cmd.OutOrStdout(), stream: o.stream, charged: in.charged()}
	defer out.close()
	if out.charged {
		release := surviveClosedPipes()
		defer release()
	}
	idColumn := in.source.ID
	if idColumn == "" && f.Schema.Images != nil {
		idColumn = "query"
	}
	csv := results.NewWriter(out, f, idColumn)
	tally := results.NewTally(f.Schema)
	var done, clamped int
	bar := command.Progress("queries", in.total)
	err = master.Stream(cmd.Context(), feed.read, func(batch *table.Batch, answers []protocol.Answer) error {
		for i, label := range batch.Labels {
			tally.Add(label, answers[i])
		}
		if o.explain {
			explain(cmd.ErrOrStderr(), f.Schema, done, answers)
		}
		for _, answer := range answers {
			clamped += answer.Clamped
		}
		done += len(answers)
		_ = bar.Add(len(answers))
		if err := errors.Join(csv.Write(batch.IDs, answers), csv.Flush(), out.err()); err != nil {
			feed.stop(err)
		}
		return nil
	})
	_ = bar.Finish()
	err = cmp.Or(feed.err(), err)
	if err == nil {
		err = errors.Join(csv.Flush(), out.finish())
	}
	if err != nil {
		if done > 0 && out.needsKeeping(err) {
			return errors.Join(err, out.held.keep(done, in.source.Path))
		}
		return err
	}

	report := queries.Report()
	if report.Filled > 0 || report.Strays > 0 {
		cmd.PrintErrf("%s: %s\n", in.source, report.Summary())
	}
	if clamped > 0 {
		cmd.PrintErrf("%s: %s\n", in.source, cli.Clamped(clamped))
	}
	o.undeclared = report.Undeclared
	tally.AddUndeclared(report.Undeclared)
	return o.printScores(cmd.ErrOrStderr(), tally.Scores())
}

// surviveClosedPipes makes a write to a closed standard output or error fail, until release is called. By default it
// ends the process.
func surviveClosedPipes() (release func()) {
	unread := make(chan os.Signal, 1)
	signal.Notify(unread, syscall.SIGPIPE)
	return func() { signal.Stop(unread) }
}

func explain(w io.Writer, schema *table.Schema, before int, answers []protocol.Answer) {
	for i, answer := range answers {
		fmt.Fprintf(w, "query %d: %s\n", before+i+1, results.Label(schema, answer.Label))
		_ = results.Explain(w, schema, answer.Explain())
	}
}

func (o *outputOptions) printScores(w io.Writer, scores results.Scores) error {
	if scores.Labelled == 0 {
		if o.scores != "" {
			return errors.New("--scores needs queries that have the label column")
		}
		return nil
	}
	if err := scores.Print(w); err != nil {
		return err
	}
	return o.saveScores(scores)
}

// saveScores writes the file of --scores, if one was named.
func (o *outputOptions) saveScores(scores any) error {
	if o.scores == "" {
		return nil
	}
	text, err := json.Marshal(scores)
	if err != nil {
		return err
	}
	return os.WriteFile(o.scores, append(text, '\n'), 0o644)
}
