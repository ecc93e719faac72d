// Party starts a container of docker-compose.yml, whose image has no shell. It
// does what the people at each end would do by hand, with the real commands:
//
//  1. every party makes a key, unless its volume holds one;
//  2. the master asks each site for its ID;
//  3. the master runs 'master init' and gives each site the federation file;
//  4. the sites run 'slave accept' and 'slave serve', and the master 'master classify';
//  5. the master exits, and the sites stop when they see it go.
//
// Steps 2, 3 and 5 use one plain connection to each site, over a network that
// has no third member. It carries nothing secret.
//
// That connection is not authenticated, and a site accepts any terms that come
// over it. So party is for the paper's public data, and never for private rows.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/command"
)

// A container's files. The image holds /data, and the party's own volume /state.
const (
	dataDir         = "/data"
	keyFile         = "/state/party.key"
	federationFile  = "/state/federation.toml"
	predictionsFile = "/state/predictions.csv"
)

func main() {
	root := &cobra.Command{Use: "party", Short: "Start a container of the compose federation"}
	root.AddCommand(masterCommand(), siteCommand(), timedMasterCommand(), timedSiteCommand())
	os.Exit(command.Main(root, nil))
}

// dataFile returns the path of this party's share of a data set.
func dataFile(set string) (string, error) {
	entries, err := os.ReadDir(dataDir)
	if err != nil {
		return "", err
	}
	var sets []string
	for _, entry := range entries {
		if entry.Name() == set+".csv" {
			return path.Join(dataDir, entry.Name()), nil
		}
		sets = append(sets, strings.TrimSuffix(entry.Name(), ".csv"))
	}
	return "", fmt.Errorf("DATASET is %q; choose one of %v", set, sets)
}

// prepare returns a run of master or slave, which ctx asks to stop.
func prepare(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path.Join("/bin", program), args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.Stderr = os.Stderr
	return cmd
}

// ownID returns the ID of the party's key, which it makes at first start.
func ownID(ctx context.Context, program string) (string, error) {
	verb := "id"
	if _, err := os.Stat(keyFile); errors.Is(err, fs.ErrNotExist) {
		verb = "keygen"
	}
	id, err := prepare(ctx, program, verb, "--key", keyFile).Output()
	return string(bytes.TrimSpace(id)), err
}
