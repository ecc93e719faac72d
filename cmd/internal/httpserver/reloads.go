package httpserver

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// reloadPoll is how often the file of --reload-file is looked at.
const reloadPoll = 250 * time.Millisecond

// Reloads are the ways to ask a server to reload: SIGHUP, and a file for systems that have no such signal.
type Reloads struct{ file string }

// ReloadFlags adds --reload-file to a command.
func ReloadFlags(cmd *cobra.Command) *Reloads {
	var r Reloads
	cmd.Flags().StringVar(&r.file, "reload-file", "", "reload, as at SIGHUP, whenever this `file` is created or written to")
	return &r
}

// Watch returns a channel that receives at each request to reload, until ctx ends. Requests that come during a reload
// count as one. The file is never opened, so whoever can write to it can cause a reload and nothing else.
func (r *Reloads) Watch(ctx context.Context) <-chan os.Signal {
	requests := make(chan os.Signal, 1)
	signal.Notify(requests, syscall.SIGHUP)
	if r.file != "" {
		go r.poll(ctx, r.modified(), requests)
	}
	return requests
}

func (r *Reloads) poll(ctx context.Context, last time.Time, requests chan<- os.Signal) {
	for tick := time.Tick(reloadPoll); ctx.Err() == nil; <-tick {
		modified := r.modified()
		if modified.IsZero() || modified.Equal(last) {
			continue
		}
		last = modified
		select {
		case requests <- syscall.SIGHUP:
		default:
		}
	}
}

// modified returns the zero time if there is no file.
func (r *Reloads) modified() time.Time {
	info, err := os.Stat(r.file)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
