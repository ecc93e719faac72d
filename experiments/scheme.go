package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/lshimages"
	"github.com/hushknn/hushknn/experiments/internal/remote"
	"github.com/hushknn/hushknn/experiments/internal/schemes"
	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

type schemeOptions struct {
	schemes.Options
	data, queries, save string
	unscaled            bool
	reading             table.Source // but for its path
	hints               table.Hints
}

func schemeCommand() *cobra.Command {
	var o schemeOptions
	cmd := &cobra.Command{
		Use:   "scheme ope-kdtree|lsh-images|sse-xray --data PATH",
		Short: "Run a published scheme that leaks on a table or a folder of images",
		Long: `Run one of three published schemes in which the host does the search. Each lets
the host recover much of the data, so use the vault for anything private.

The owner, the host and the client are three libp2p peers in this process, joined
over loopback. Nothing leaves the machine and nothing is kept. Answers go to
standard output as CSV; costs, accuracy and what the host learns to standard error.`,
		Example: `  experiments scheme ope-kdtree --data patients.csv --label diagnosis
  experiments scheme lsh-images --data photos --queries new.jpg --save found`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			scheme, err := schemes.Named(args[0])
			if err != nil {
				return err
			}
			for flag, owner := range map[string]string{"functions": "lsh-images", "tables": "lsh-images", "exact": "sse-xray"} {
				if cmd.Flags().Changed(flag) && scheme.Name != owner {
					return fmt.Errorf("--%s is for %s", flag, owner)
				}
			}
			return o.run(cmd.Context(), scheme, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.data, "data", "", "the `table` or folder of images to outsource")
	flags.StringVar(&o.queries, "queries", "", "the `table` or images to ask about (default: 30% of the data, held out)")
	flags.IntVarP(&o.K, "neighbors", "k", 5, "neighbours to find")
	flags.StringVar(&o.save, "save", "", "decrypt the images that are found into this `folder`")
	flags.BoolVar(&o.unscaled, "unscaled", false, "compare a table's numbers as they stand, without standardising them")
	flags.IntVar(&o.LSH.Functions, "functions", lshimages.Default.Functions, "lsh-images: hash functions in a table, L")
	flags.IntVar(&o.LSH.Tables, "tables", lshimages.Default.Tables, "lsh-images: hash tables, λ")
	flags.BoolVar(&o.Exact, "exact", false, "sse-xray: find rows equal to the query, by its inner-product token")
	command.BindFlags(flags, &o.reading)
	command.BindFlags(flags, &o.hints)
	command.Require(cmd, "data")
	return cmd
}

func (o schemeOptions) run(ctx context.Context, scheme schemes.Scheme, out, log io.Writer) error {
	fmt.Fprintf(log, "%s does not keep data private from its host.\nThe host learns: %s\n\n", scheme.Name, scheme.HostLearns)
	data, queries, err := o.read(ctx, scheme, log)
	if err != nil {
		return err
	}
	if o.K < 1 || o.K > data.Len() {
		return fmt.Errorf("k is %d, and must be from 1 to the %d rows that are outsourced", o.K, data.Len())
	}
	if o.save != "" && (data.Schema.Images == nil || scheme.Name == schemes.OPEKDTree.Name) {
		return errors.New("--save is for images, under lsh-images or sse-xray")
	}

	network, err := remote.Start()
	if err != nil {
		return err
	}
	defer network.Close()
	service, cost, err := remote.Measure(network, func() (schemes.Service, error) {
		return scheme.Outsource(ctx, network, data.Set, o.Options)
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(log, "Outsourced %d rows: %s\n", data.Len(), describeSchemeCost("owner", cost))
	answers, cost, err := remote.Measure(network, func() ([]schemes.Answer, error) { return service.Ask(ctx, queries.Vectors) })
	if err != nil {
		return fmt.Errorf("the queries: %w", err)
	}
	fmt.Fprintf(log, "Answered %d queries: %s\n", queries.Len(), describeSchemeCost("client", cost))

	if accuracy := queries.Accuracy(answers); !math.IsNaN(accuracy) && !o.Exact {
		plain, err := data.Plain(queries.Vectors, o.K)
		if err != nil {
			return err
		}
		fmt.Fprintf(log, "Accuracy %.1f%%; exact search in the clear has %.1f%%\n", 100*accuracy, 100*queries.Accuracy(plain))
	}
	if o.save != "" {
		if err := saveSchemeFiles(ctx, service, answers, o.save); err != nil {
			return err
		}
	}
	return writeSchemeAnswers(out, data.Schema, queries, answers)
}

func (o schemeOptions) source(path string) table.Source {
	source := o.reading
	source.Path = path
	source.Progress = command.FolderProgress(path)
	return source
}

func (o schemeOptions) read(ctx context.Context, scheme schemes.Scheme, log io.Writer) (*schemes.Data, schemes.Set, error) {
	source := o.source(o.data)
	hints := o.hints
	if info, err := os.Stat(o.data); err == nil && info.IsDir() {
		hints.Features = cmp.Or(hints.Features, scheme.Features)
	}
	data, err := schemes.Read(ctx, source, hints, !o.unscaled)
	if err != nil {
		return nil, schemes.Set{}, err
	}
	for _, note := range append(data.Notes, fmt.Sprintf("%s: %s", source, data.Report.Summary())) {
		fmt.Fprintln(log, command.TableFlags().Replace(note))
	}
	var queries schemes.Set
	if o.queries == "" {
		data.Set, queries = data.Split(0)
		return data, queries, nil
	}
	source = o.source(o.queries)
	queries, report, err := data.ReadQueries(ctx, source)
	if err == nil {
		fmt.Fprintf(log, "%s: %s\n", source, report.Summary())
	}
	return data, queries, err
}

func describeSchemeCost(caller string, c remote.Cost) string {
	round := func(d time.Duration) time.Duration { return d.Round(10 * time.Microsecond) }
	return fmt.Sprintf("%s %v, host %v, link %v; %d bytes sent, %d received",
		caller, round(c.Caller), round(c.Host), round(c.Link), c.Sent, c.Received)
}

// saveSchemeFiles fetches each image that was found, once, and saves it under the name that it had.
func saveSchemeFiles(ctx context.Context, service schemes.Service, answers []schemes.Answer, dir string) error {
	folder, err := vault.CreateFolder(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	names := map[int]string{}
	for _, a := range answers {
		for i, id := range a.IDs {
			names[id] = a.Names[i]
		}
	}
	for id, name := range names {
		files, err := service.Files(ctx, []int{id})
		if err != nil {
			return err
		}
		if err := folder.Save(name, files[0]); err != nil {
			return err
		}
	}
	return nil
}

func writeSchemeAnswers(out io.Writer, schema *table.Schema, queries schemes.Set, answers []schemes.Answer) error {
	var most int
	for _, a := range answers {
		most = max(most, len(a.Names))
	}
	header := []string{"query", "class"}
	for i := range most {
		header = append(header, "neighbor_"+strconv.Itoa(i+1))
	}
	w := table.NewWriter(out)
	if err := w.Write(header); err != nil {
		return err
	}
	for i, a := range answers {
		cells := make([]string, len(header))
		cells[0] = queries.Records[i].Name
		if a.Class != dense.NoClass {
			cells[1] = schema.Classes[a.Class]
		}
		copy(cells[2:], a.Names)
		if err := w.Write(cells); err != nil {
			return err
		}
	}
	return w.Flush()
}
