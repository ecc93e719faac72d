package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/protocol"
)

func acceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "accept --federation FILE --key FILE CONSENT...",
		Short: "Consent to something that the slave has refused",
		Long: `Accept records the operator's consent in the slave's state. A slave that refuses
something prints the command that allows it. Accept is safe beside a running
slave, which then needs a reload for anything but --calibrate and --tune.

--terms lasts until stronger terms are served, and --column until the column fits.
A consent that is given with a new federation file waits for that file: loads
under the old one do not use it up.

Think before --new-state, --new-people and --regroup. An asker who has rebuilt the
old averages, and then the new, may be able to solve them for people's rows.
Restore the latest state, or the old export, if you can.`,
		Example: `  slave accept --federation federation.toml --key north.key --terms
  slave accept --federation federation.toml --key north.key --column dose`,
		Args: cobra.NoArgs,
	}
	o := stateFlags(cmd)
	var consent protocol.Consent
	var oldKeyFile string
	flags := cmd.Flags()
	flags.BoolVar(&consent.Terms, "terms", false, "serve under this federation file, though it discloses more than the last")
	flags.StringArrayVar(&consent.Columns, "column", nil,
		"serve this `column`, though it is far from what the file describes; repeatable")
	flags.BoolVar(&consent.Calibrate, "calibrate", false, "take part in one more calibration")
	flags.BoolVar(&consent.Tune, "tune", false, fmt.Sprintf("take part in %d more runs of tuning or evaluation", protocol.TuningRuns))
	flags.BoolVar(&consent.NewPeople, "new-people", false, "at the next load, take those who replace many others to be really new")
	flags.BoolVar(&consent.Regroup, "regroup", false, "at the next load, forget the groups and group everyone anew")
	flags.BoolVar(&consent.NewState, "new-state", false, "go on from a state directory that was lost, or restored from a copy")
	flags.StringVar(&oldKeyFile, "old-key", "", "keep the groups that were sealed under the key in this `file`")
	cmd.MarkFlagsOneRequired("terms", "column", "calibrate", "tune", "new-people", "regroup", "new-state", "old-key")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f, key, err := o.files.Read()
		if err != nil {
			return err
		}
		var oldKey *protocol.Key
		if oldKeyFile != "" {
			consent.NewKey = true
			oldKey, err = protocol.ReadKey(oldKeyFile)
			if err != nil {
				return err
			}
		}
		weaker, err := protocol.Accept(f, key, o.stateDir(), consent, oldKey)
		if err != nil {
			return err
		}
		for _, way := range weaker {
			cmd.PrintErrf("accepted: %s\n", way)
		}
		cmd.PrintErrf("the consent is recorded in %s\n", o.stateDir())
		return nil
	}
	return cmd
}

// withRemedy adds, to an error that a consent would cure, the command that gives it.
func (o *stateOptions) withRemedy(err error) error {
	refusal, ok := errors.AsType[*protocol.ConsentError](err)
	if !ok {
		return err
	}
	command := "slave accept --federation " + shellWord(o.files.Federation) + " --key " + shellWord(o.files.Key)
	if o.state != "" {
		command += " --state " + shellWord(o.state)
	}
	needed := refusal.Needed
	if needed.NewKey {
		return fmt.Errorf("%w\nto keep the groups, run: %s --old-key FILE\nif that key is lost, --regroup groups people anew", err, command)
	}
	add := func(wanted bool, flag string) {
		if wanted {
			command += " " + flag
		}
	}
	add(needed.NewState, "--new-state")
	add(needed.Terms, "--terms")
	add(needed.NewPeople, "--new-people")
	add(needed.Regroup, "--regroup")
	for _, column := range needed.Columns {
		command += " --column " + shellWord(column)
	}
	return fmt.Errorf("%w\nto consent, run: %s", err, command)
}

// shellWord quotes text for a POSIX shell, since a column's name comes from whoever wrote the federation file.
func shellWord(text string) string {
	if regexp.MustCompile(`^[\w./-]+$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
