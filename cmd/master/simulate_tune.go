package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/protocol"
)

// tuneFirst tunes the local federation, and takes up the result. Unless there are queries to answer, it prints that too.
func (o *simulateOptions) tuneFirst(cmd *cobra.Command, hasQueries bool) error {
	settings := o.settings
	settings.Tune = true
	local, err := protocol.StartLocal(cmd.Context(), settings, o.schema, o.sites, protocol.LocalOptions{})
	if err != nil {
		return err
	}
	defer local.Close()
	found, err := o.runOptions.run(cmd, tuning, local)
	if err != nil {
		return err
	}
	for _, slave := range local.Slaves {
		if gain := slave.Gain(); gain != nil {
			cmd.PrintErrf("%s: %s\n", slave.Site(), gain.Verdict)
		}
	}

	tuned := found.Federation.Settings
	tuned.Tune = o.settings.Tune
	tuned.Budget = o.settings.Budget
	o.settings = tuned
	o.schema = found.Federation.Schema
	o.ks = []int{tuned.K}
	switch {
	case hasQueries:
		return nil
	case o.federation == "":
		return errors.Join(printRunScores(cmd, found), o.saveScores(found.Scores))
	}
	f, err := protocol.ReadFederation(o.federation)
	if err != nil {
		return err
	}
	tuned.Quorum = f.Quorum
	f.Settings = tuned
	f.Schema = o.schema
	return errors.Join(printFederation(cmd, f), o.saveScores(found.Scores))
}
