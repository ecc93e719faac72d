package cli

import (
	"github.com/spf13/pflag"

	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/table"
)

// SourceOptions holds the flags that say how a command's tables are read.
type SourceOptions struct{ source table.Source }

// SourceFlags adds those flags to a command.
func SourceFlags(flags *pflag.FlagSet) *SourceOptions {
	var o SourceOptions
	command.BindFlags(flags, &o.source)
	return &o
}

// Source returns the source at a path, to be read as the flags say.
func (o *SourceOptions) Source(path string) table.Source {
	source := o.source
	source.Path = path
	source.Progress = command.FolderProgress(path)
	return source
}

// HintFlags adds the flags that guide the inference of a schema to a command.
func HintFlags(flags *pflag.FlagSet) *table.Hints {
	var h table.Hints
	command.BindFlags(flags, &h)
	return &h
}

// PersonFlag adds --person and --no-person to a command whose rows are counted by person.
func PersonFlag(flags *pflag.FlagSet, hints *table.Hints) {
	flags.StringVar(&hints.Person, "person", "", "the `column` that identifies a person, whose rows count as one (default: found by its name)")
	flags.BoolVar(&hints.NoPerson, "no-person", false, "no column identifies a person, so each row counts as one")
}
