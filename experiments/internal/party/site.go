package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
)

func siteCommand() *cobra.Command {
	var set string
	cmd := &cobra.Command{
		Use:   "site --set NAME",
		Short: "Give the master an ID, and serve this site's rows until the master goes",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return runSite(cmd.Context(), set) },
	}
	cmd.Flags().StringVar(&set, "set", "", "the data set")
	return cmd
}

func runSite(ctx context.Context, set string) error {
	rows, err := dataFile(set)
	if err != nil {
		return err
	}
	id, err := ownID(ctx, "slave")
	if err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	master, err := awaitMaster(waiting)
	if err != nil {
		return err
	}
	defer master.Close()
	defer context.AfterFunc(ctx, func() { _ = master.Close() })()

	if err := json.NewEncoder(master).Encode(id); err != nil {
		return err
	}
	var federation []byte
	if err := json.NewDecoder(master).Decode(&federation); err != nil {
		return fmt.Errorf("the master sent no federation file: %w", err)
	}
	if err := os.WriteFile(federationFile, federation, 0o644); err != nil {
		return err
	}

	// Whoever starts this federation is every site's operator, and may have chosen other settings than last time.
	if err := prepare(ctx, "slave", "accept", "--federation", federationFile, "--key", keyFile, "--terms", "--regroup").Run(); err != nil {
		return err
	}

	serving, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, master)
		stop()
	}()
	err = prepare(serving, "slave", "serve", "--federation", federationFile, "--key", keyFile, "--data", rows).Run()
	if serving.Err() != nil {
		return nil
	}
	return err
}
