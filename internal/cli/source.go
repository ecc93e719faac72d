package cli

import (
	"github.com/spf13/pflag"

	"github.com/hushknn/hushknn/table"
)

// SourceOptions holds the flags that say how a command's tables are read.
type SourceOptions struct{ source table.Source }

// SourceFlags adds those flags to a command.
func SourceFlags(flags *pflag.FlagSet) *SourceOptions {
	var o SourceOptions
	s := &o.source
	flags.BoolVar(&s.NoHeader, "no-header", false, "tables have no header; columns are named 1, 2, 3, ...")
	flags.StringVar(&s.ID, "id", "", "a `column` that names each row, carried to the output")
	flags.StringVar(&s.Delimiter, "delimiter", "", "the `character` between cells, or tab or space (default: detected)")
	flags.StringVar(&s.Decimal, "decimal", "", "the decimal `mark`, . or , (default: detected)")
	flags.StringVar(&s.Sheet, "sheet", "", "the `name` of the worksheet in an xlsx file")
	flags.StringVar(&s.Query, "sql", "", "the `query` to run on a postgres:// source")
	return &o
}

// Source returns the source at a path, to be read as the flags say.
func (o *SourceOptions) Source(path string) table.Source {
	source := o.source
	source.Path = path
	source.Progress = func(total int) (step, done func()) {
		bar := Progress(path, total)
		return func() { _ = bar.Add(1) }, func() { _ = bar.Finish() }
	}
	return source
}

// HintFlags adds the flags that guide the inference of a schema to a command.
func HintFlags(flags *pflag.FlagSet) *table.Hints {
	var h table.Hints
	flags.StringVar(&h.Label, "label", "", "the `column` to predict")
	flags.BoolVar(&h.Regress, "regress", false, "predict a quantity, not a class")
	flags.StringSliceVar(&h.Ignore, "ignore", nil, "`columns` to leave out")
	flags.StringSliceVar(&h.Numbers, "number", nil, "`columns` to read as numbers, whatever they look like")
	flags.StringSliceVar(&h.Categories, "category", nil, "`columns` to read as categories, whatever they look like")
	flags.StringVar(&h.Features, "features", "", "the `set` that turns images into vectors: photo (default), xray or harris-surf")
	return &h
}

// PersonFlag adds --person and --no-person to a command whose rows are counted by person.
func PersonFlag(flags *pflag.FlagSet, hints *table.Hints) {
	flags.StringVar(&hints.Person, "person", "", "the `column` that identifies a person, whose rows count as one (default: found by its name)")
	flags.BoolVar(&hints.NoPerson, "no-person", false, "no column identifies a person, so each row counts as one")
}
