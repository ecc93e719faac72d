package cli

import (
	"os"
	"time"

	"github.com/rs/zerolog"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

func onTerminal() bool { return term.IsTerminal(int(os.Stderr.Fd())) }

// Logger writes to standard error: readable text on a terminal, JSON otherwise.
func Logger() zerolog.Logger {
	log := zerolog.New(os.Stderr)
	if onTerminal() {
		log = log.Output(zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly})
	}
	return log.Level(zerolog.InfoLevel).With().Timestamp().Logger()
}

// Progress returns a bar that shows only on a terminal and clears itself when
// finished. A total of -1 means unknown.
func Progress(what string, total int) *progressbar.ProgressBar {
	return progressbar.NewOptions(total,
		progressbar.OptionSetDescription(what),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(onTerminal()),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionShowCount(),
		progressbar.OptionShowIts(),
		progressbar.OptionClearOnFinish(),
	)
}
