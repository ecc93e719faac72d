package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hushknn/hushknn/table"
)

// FiguresFlag adds the repeatable flag --figures to a command. Parsing fills
// the map that it returns, which is for [table.PublishOptions].
func FiguresFlag(flags *pflag.FlagSet) map[string]table.Figure {
	figures := map[string]table.Figure{}
	const usage = "a column's figures as `COL=MEAN,DEVIATION`, in place of the sample's; " +
		"a date's mean may be a date, and its deviation is in days; repeatable"
	flags.Func("figures", usage, func(text string) error { return addFigure(figures, text) })
	return figures
}

func addFigure(figures map[string]table.Figure, text string) error {
	equals := strings.LastIndexByte(text, '=') // a column's name may hold one too
	name := strings.TrimSpace(text[:max(equals, 0)])
	if name == "" {
		return errors.New("write COL=MEAN,DEVIATION, such as age=54,12")
	}
	figure, err := table.ParseFigure(text[equals+1:])
	if err != nil {
		return err
	}
	if _, given := figures[name]; given {
		return fmt.Errorf("column %q is given twice", name)
	}
	figures[name] = figure
	return nil
}
