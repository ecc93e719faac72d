// Package compose drives the repository's docker-compose.yml, with Compose v2
// or else v1.
package compose

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hushknn/hushknn/experiments/internal/trial"
	"github.com/hushknn/hushknn/internal/dataset"
)

const (
	baseFile  = "docker-compose.yml"
	timedFile = "experiments/internal/compose/timed.yml"
)

// A project owns containers, networks, volumes and images, all under a name of its own.
type project struct {
	name, root string
	compose    []string // the command, up to its verb
}

func newProject(root string, files ...string) (*project, error) {
	if _, err := os.Stat(filepath.Join(root, baseFile)); err != nil {
		return nil, fmt.Errorf("%w; run this from the root of the repository", err)
	}
	p := &project{name: "hushknn-" + strings.ToLower(rand.Text()[:8]), root: root, compose: []string{"docker", "compose"}}
	if exec.Command("docker", "compose", "version").Run() != nil {
		if _, err := exec.LookPath("docker-compose"); err != nil {
			return nil, errors.New("found neither 'docker compose' nor 'docker-compose'; install Docker with Compose")
		}
		p.compose = []string{"docker-compose"}
	}
	p.compose = append(p.compose, "--project-name", p.name)
	for _, file := range files {
		p.compose = append(p.compose, "--file", file)
	}
	return p, nil
}

// command prepares a Compose command. settings are NAME=VALUE pairs.
func (p *project) command(ctx context.Context, settings []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.compose[0], slices.Concat(p.compose[1:], args)...)
	cmd.Dir = p.root
	cmd.Env = append(os.Environ(), settings...)
	return cmd
}

// run returns a command's standard output, or an error with all that it printed.
func (p *project) run(ctx context.Context, settings []string, args ...string) ([]byte, error) {
	printed, err := p.command(ctx, settings, args...).Output()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("compose %s printed:\n%s%s%w", args[0], printed, failed.Stderr, err)
	}
	return printed, err
}

// remove deletes all that the project made, even once its caller is interrupted.
func (p *project) remove() error {
	_, err := p.run(context.Background(), withSites(dataset.MaxSites),
		"down", "--volumes", "--remove-orphans", "--rmi", "local", "--timeout", "1")
	return err
}

func withSites(n int) []string { return []string{"SITES=" + strconv.Itoa(n)} }

// A Bench is the sites' containers, waiting to be timed.
type Bench struct {
	*project
	settings []string
}

// StartBench builds the images and starts the sites. root is the repository's.
func StartBench(ctx context.Context, root string, sites int) (*Bench, error) {
	p, err := newProject(root, baseFile, timedFile)
	if err != nil {
		return nil, err
	}
	b := &Bench{project: p, settings: withSites(sites)}
	if _, err := p.run(ctx, b.settings, "build", "--force-rm"); err != nil {
		err = fmt.Errorf("%w; if no Go image can be pulled, set BUILDER=$(.ci/builder-image)", err)
		return nil, errors.Join(err, b.Close())
	}
	up := []string{"up", "--detach"}
	for i := range sites {
		up = append(up, fmt.Sprintf("site%d", i+1))
	}
	if _, err := p.run(ctx, b.settings, up...); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Time runs a plan between the master's container and those of the first sites.
func (b *Bench) Time(ctx context.Context, plan trial.Plan, set string, sites int) ([]trial.Series, error) {
	entries, err := json.Marshal(plan)
	if err != nil {
		return nil, err
	}
	printed, err := b.run(ctx, b.settings,
		"run", "--rm", "-T", "master", "timed-master", "--sites", strconv.Itoa(sites), set, string(entries))
	if err != nil {
		return nil, err
	}
	var series []trial.Series
	err = json.Unmarshal(printed, &series)
	return series, err
}

// Close removes the containers, and their networks, volumes and images.
func (b *Bench) Close() error { return b.remove() }
