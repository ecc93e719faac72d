package command

import (
	"reflect"
	"strings"

	"github.com/spf13/pflag"
)

// tableFlags set fields of table.Source and table.Hints. They are bound by name because this package lies beneath
// package table, where both the commands and the experiments can reach it.
var tableFlags = []struct{ option, flag, usage string }{
	{option: "Source.NoHeader", flag: "no-header", usage: "tables have no header; columns are named 1, 2, 3, ..."},
	{option: "Source.ID", flag: "id", usage: "a `column` that names each row, carried to the output"},
	{option: "Source.Delimiter", flag: "delimiter", usage: "the `character` between cells, or tab or space (default: detected)"},
	{option: "Source.Decimal", flag: "decimal", usage: "the decimal `mark`, . or , (default: detected)"},
	{option: "Source.Dates", flag: "dates", usage: "the `order` in dates such as 01/02/2024: dmy or mdy (default: detected)"},
	{option: "Source.Missing", flag: "missing", usage: "further `codes` for a missing value, such as -99, or COL=CODE for one column"},
	{option: "Source.Sheet", flag: "sheet", usage: "the `name` of the worksheet in an xlsx file"},
	{option: "Source.Query", flag: "sql", usage: "the `query` to run on a postgres:// source"},

	{option: "Hints.Label", flag: "label", usage: "the `column` to predict"},
	{option: "Hints.Regress", flag: "regress", usage: "predict a quantity, not a class"},
	{option: "Hints.Ignore", flag: "ignore", usage: "`columns` to leave out"},
	{option: "Hints.Numbers", flag: "number", usage: "`columns` to read as numbers, whatever they look like"},
	{option: "Hints.Categories", flag: "category", usage: "`columns` to read as categories, whatever they look like"},
	{option: "Hints.Features", flag: "features", usage: "the `set` that turns images into vectors: photo (default), xray or harris-surf"},
}

// BindFlags adds the flags that fill a *table.Source or a *table.Hints.
func BindFlags(flags *pflag.FlagSet, options any) {
	fields := reflect.ValueOf(options).Elem()
	for _, f := range tableFlags {
		name, belongs := strings.CutPrefix(f.option, fields.Type().Name()+".")
		if !belongs {
			continue
		}
		switch field := fields.FieldByName(name).Addr().Interface().(type) {
		case *bool:
			flags.BoolVar(field, f.flag, false, f.usage)
		case *string:
			flags.StringVar(field, f.flag, "", f.usage)
		case *[]string:
			flags.StringSliceVar(field, f.flag, nil, f.usage)
		default:
			panic("command: no kind of flag fits " + f.option)
		}
	}
}

// TableFlags returns the flag of each option that [BindFlags] binds.
func TableFlags() Names {
	names := make(Names)
	for _, f := range tableFlags {
		names[f.option] = "--" + f.flag
	}
	return names
}
