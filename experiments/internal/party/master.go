package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/dataset"
)

func masterCommand() *cobra.Command {
	var set string
	var sites int
	cmd := &cobra.Command{
		Use:   "master --set NAME --sites N [-- FLAGS OF 'master init']",
		Short: "Gather the sites' IDs, make the federation file and classify the queries",
		RunE: func(cmd *cobra.Command, settings []string) error {
			err := runMaster(cmd.Context(), set, sites, settings)
			if failed, ok := errors.AsType[*exec.ExitError](err); ok && failed.Exited() {
				os.Exit(failed.ExitCode()) // the master has said why
			}
			return err
		},
	}
	cmd.Flags().StringVar(&set, "set", "", "the data set")
	cmd.Flags().IntVar(&sites, "sites", 0, "how many sites take part")
	return cmd
}

func runMaster(ctx context.Context, set string, sites int, settings []string) error {
	// First, so that a failure does not leave the last run's predictions.
	predictions, err := os.Create(predictionsFile)
	if err != nil {
		return err
	}
	defer predictions.Close()
	queries, err := dataFile(set)
	if err != nil {
		return err
	}
	if sites == 2 && !slices.Contains(settings, "--protocol=topk") && !slices.Contains(settings, "--protocol=dmin") {
		settings = append(settings, "--master-ranks") // it has a container of its own
	}
	conns, err := callSites(ctx, sites)
	if err != nil {
		return err
	}
	for _, conn := range conns {
		defer conn.Close()
	}
	if err := federate(ctx, conns, append(settings, "--sample", queries, "--label", dataset.Label)); err != nil {
		return err
	}

	classify := prepare(ctx, "master", "classify", "--federation", federationFile, "--key", keyFile, queries)
	classify.Stdout = predictions
	if err := classify.Run(); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "classified %s across %d sites; the predictions are in %s\n", set, sites, predictionsFile)
	return nil
}

// federate leaves the same federation file with every party.
func federate(ctx context.Context, sites []net.Conn, settings []string) error {
	if _, err := ownID(ctx, "master"); err != nil {
		return err
	}
	args := append([]string{"init", "--key", keyFile, "--address", "master:4001"}, settings...)
	for i, site := range sites {
		var id string
		if err := json.NewDecoder(site).Decode(&id); err != nil {
			return fmt.Errorf("%s gave no ID: %w", siteName(i), err)
		}
		args = append(args, "--site", siteName(i)+"="+id)
	}
	federation, err := prepare(ctx, "master", args...).Output()
	if err != nil {
		return err
	}
	for _, site := range sites {
		if err := json.NewEncoder(site).Encode(federation); err != nil {
			return err
		}
	}
	return os.WriteFile(federationFile, federation, 0o644)
}
