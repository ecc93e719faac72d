package main

import (
	"os"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/hushknn/hushknn/internal/command"
)

// A queryProgress counts the queries answered, on a terminal. It is also the writer of standard output, so that it can
// give way if the answers go to the terminal too: from then on they show the progress themselves.
type queryProgress struct {
	bar        *progressbar.ProgressBar // nil once it has stopped
	sharesTerm bool
}

func startProgress() *queryProgress {
	if !command.OnTerminal() {
		return new(queryProgress)
	}
	bar := command.Progress("answering", -1)
	_ = bar.Add(0) // which starts the spinner, since the first batch may take long
	return &queryProgress{bar: bar, sharesTerm: term.IsTerminal(int(os.Stdout.Fd()))}
}

func (p *queryProgress) add(queries int) {
	if p.bar != nil {
		_ = p.bar.Add(queries)
	}
}

func (p *queryProgress) stop() {
	if p.bar != nil {
		_ = p.bar.Finish()
		p.bar = nil
	}
}

func (p *queryProgress) Write(text []byte) (int, error) {
	if p.sharesTerm {
		p.stop()
	}
	return os.Stdout.Write(text)
}
