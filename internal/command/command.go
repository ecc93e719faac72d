// Package command runs a command line. It holds what the commands and the experiments both need: start-up, progress
// bars, and the flags that say how a table is read.
package command

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// version is set by the linker in release builds.
var version string

// Main runs a command and returns its exit status: 0, or 1 after printing the
// error, with the given names for the library options in it. The first SIGINT
// or SIGTERM cancels the command's context, and a second ends the process.
func Main(root *cobra.Command, names Names) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root.Version = version
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		root.Version = info.Main.Version
	}
	root.SilenceErrors = true
	root.SilenceUsage = true
	var ran bool
	noteRun(root, &ran)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	message := names.Replace(err.Error())
	if ctx.Err() != nil {
		message = strings.ReplaceAll(message, context.Canceled.Error(), "interrupted")
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), message)
	if !ran {
		fmt.Fprintf(os.Stderr, "usage: %s\nsee '%s --help'\n", cmd.UseLine(), cmd.CommandPath())
	}
	return 1
}

// noteRun sets ran when a command starts its work. An error before then is in the command line.
func noteRun(cmd *cobra.Command, ran *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*ran = true
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		noteRun(sub, ran)
	}
}

// Require marks flags that a command cannot run without.
func Require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		if err := cmd.MarkFlagRequired(name); err != nil {
			panic(err)
		}
	}
}
