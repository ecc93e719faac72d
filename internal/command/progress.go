package command

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// OnTerminal reports whether standard error is a terminal.
func OnTerminal() bool { return term.IsTerminal(int(os.Stderr.Fd())) }

// Progress returns a bar that shows only on a terminal and clears itself when
// finished. A total of -1 means unknown.
func Progress(what string, total int) *progressbar.ProgressBar {
	return progressbar.NewOptions(total,
		progressbar.OptionSetDescription(what),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(OnTerminal()),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionShowCount(),
		progressbar.OptionShowIts(),
		progressbar.OptionClearOnFinish(),
	)
}

// FolderProgress returns a table.Source's Progress for the folder of images at a path.
func FolderProgress(path string) func(total int) (step, done func()) {
	return func(total int) (step, done func()) {
		bar := Progress(path, total)
		return func() { _ = bar.Add(1) }, func() { _ = bar.Finish() }
	}
}
