//go:build docker

// These tests build the real Dockerfile and run the real commands in
// containers. .ci/compose runs them.

package compose

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/experiments/internal/trial"
	"github.com/hushknn/hushknn/internal/dataset"
)

const root = "../../.."

// TestFederation reruns one project with other settings, as a user would.
func TestFederation(t *testing.T) {
	p, err := newProject(root, baseFile)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := p.remove(); err != nil {
			t.Error(err)
		}
	})

	// With no settings and no flags, it returns only if every container stops by itself.
	printed, err := p.command(t.Context(), nil, "up").CombinedOutput()
	if err != nil {
		t.Fatalf("%s%v", printed, err)
	}
	p.checkPredictions(t, printed, dataset.Landsat, 3, "blind")
	firstKey := p.files(t, "site1", "/state")["state/party.key"]

	for _, run := range []struct {
		set              dataset.Set
		sites            int
		protocol, cipher string
	}{
		{dataset.Adult, 6, "blind", "ecdh"},
		{dataset.Landsat, 4, "hidden", "ecdh"},
		{dataset.Ionosphere, 2, "blind", "ecdh"},
		{dataset.Landsat, 6, "dmin", "ecdh"},
		{dataset.Ionosphere, 2, "dmin", "rsa"},
	} {
		t.Run(fmt.Sprint(run.set.Name, " ", run.sites, " ", run.protocol, " ", run.cipher), func(t *testing.T) {
			printed, err := p.up(t, run.sites, "DATASET="+run.set.Name, "PROTOCOL="+run.protocol, "CIPHER="+run.cipher)
			if err != nil {
				t.Fatalf("%s%v", printed, err)
			}
			p.checkPredictions(t, printed, run.set, run.sites, run.protocol)
		})
	}

	t.Run("a failing master", func(t *testing.T) {
		printed, err := p.up(t, 2, "BUDGET=10")
		if failed, ok := errors.AsType[*exec.ExitError](err); !ok || failed.ExitCode() != 1 || !bytes.Contains(printed, []byte("budget is 10")) {
			t.Errorf("want status 1 and the master's complaint, got:\n%s%v", printed, err)
		}
		if old := p.files(t, "master", "/state")["state/predictions.csv"]; len(old) > 0 {
			t.Error("the last run's predictions remain")
		}
	})
	t.Run("isolation", func(t *testing.T) {
		keys := make(map[string]bool)
		for site := range dataset.MaxSites {
			keys[p.checkIsolation(t, site)] = true
		}
		if len(keys) != dataset.MaxSites || !keys[string(firstKey)] {
			t.Error("the sites share a key, or the first one's was not kept")
		}
	})
}

// up is the command that the README gives.
func (p *project) up(t *testing.T, sites int, settings ...string) ([]byte, error) {
	return p.command(t.Context(), append(settings, withSites(sites)...), "up", "--build", "--exit-code-from", "master").CombinedOutput()
}

func (p *project) checkPredictions(t *testing.T, printed []byte, set dataset.Set, sites int, protocol string) {
	want := naivePredictions(t, set, sites, protocol == "dmin")
	accuracy := set.Figures(sites).Pooled
	if protocol == "dmin" {
		accuracy = set.Figures(sites).DMin
	}
	if line := fmt.Sprintf("accuracy %.2f%%", accuracy); !bytes.Contains(printed, []byte(line)) {
		t.Errorf("want %q in:\n%s", line, printed)
	}

	state := p.files(t, "master", "/state")
	if line := fmt.Sprintf("protocol = %q", protocol); !bytes.Contains(state["state/federation.toml"], []byte(line)) {
		t.Errorf("the federation file lacks %s", line)
	}
	got := parseCSV(t, state["state/predictions.csv"])
	if len(got) != len(want) {
		t.Fatalf("%d predictions for %d queries", len(got), len(want))
	}
	for i := range want {
		if got[i][0] != want[i] {
			t.Fatalf("query %d: got %q, want %q", i+1, got[i][0], want[i])
		}
	}
}

// checkIsolation looks at all that a site's container is given, and returns its key.
func (p *project) checkIsolation(t *testing.T, site int) string {
	name := fmt.Sprintf("site%d", site+1)
	const format = "{{.Config.User}}{{range $name, $_ := .NetworkSettings.Networks}} {{$name}}{{end}}{{range .Mounts}} {{.Name}}{{end}}"
	given := strings.Fields(string(docker(t, "inspect", "--format", format, p.container(t, name))))
	if len(given) != 3 || given[0] != "65532:65532" || !strings.HasSuffix(given[1], "_"+name) || given[2] != given[1] {
		t.Errorf("%s has the user, networks and volumes %q", name, given)
	}

	everything := bytes.Join(slices.Collect(maps.Values(p.files(t, name, "/"))), nil)
	if keys := bytes.Count(everything, []byte("-----BEGIN HUSHKNN")); keys != 1 {
		t.Errorf("%s holds %d keys", name, keys)
	}
	for _, set := range dataset.All() {
		for owner := range dataset.MaxSites {
			rows := set.SiteCSV(owner)
			if holds := bytes.Contains(everything, rows[len(rows)-1000:]); holds != (owner == site) {
				t.Errorf("whether %s holds the %s rows of site%d: %v", name, set.Name, owner+1, holds)
			}
		}
	}
	return string(p.files(t, name, "/state")["state/party.key"])
}

func (p *project) container(t *testing.T, service string) string {
	id := docker(t, "ps", "--all", "--quiet",
		"--filter", "label=com.docker.compose.project="+p.name, "--filter", "label=com.docker.compose.service="+service)
	return string(bytes.TrimSpace(id))
}

// files returns those under a directory of a service's container.
func (p *project) files(t *testing.T, service, dir string) map[string][]byte {
	archive := tar.NewReader(bytes.NewReader(docker(t, "cp", p.container(t, service)+":"+dir, "-")))
	files := make(map[string][]byte)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		} else if err == nil {
			files[header.Name], err = io.ReadAll(archive)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func docker(t *testing.T, args ...string) []byte {
	t.Helper()
	printed, err := exec.CommandContext(t.Context(), "docker", args...).Output()
	if err != nil {
		t.Fatalf("docker %v: %v", args, err)
	}
	return printed
}

func TestTheCommandsImage(t *testing.T) {
	image := "hushknn-commands-" + strconv.Itoa(os.Getpid())
	docker(t, "build", "--force-rm", "--build-arg", "BUILDER", "--tag", image, root)
	defer docker(t, "rmi", image)
	for want, command := range map[string][]string{
		"pooled kNN": {"master", "demo"},
		"12D3KooW":   {"slave", "keygen", "--key", "north.key"},
	} {
		printed := docker(t, append([]string{"run", "--rm", "--name", image, "--network", "none", image}, command...)...)
		if !bytes.Contains(printed, []byte(want)) {
			t.Errorf("%v printed %s", command, printed)
		}
	}
}

func TestBench(t *testing.T) {
	bench, err := StartBench(t.Context(), root, 3)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := bench.Close(); err != nil {
			t.Error(err)
		}
	})
	plan := trial.Plan{{Way: trial.ECDH, Runs: 1}, {Way: trial.Blind, Runs: 1}}
	for _, sites := range []int{3, 2} {
		series, err := bench.Time(t.Context(), plan, dataset.Adult.Name, sites)
		if err != nil {
			t.Fatal(err)
		}
		known := dataset.Adult.Figures(sites)
		for i, want := range []float64{known.DMin, known.Pooled} {
			if s := series[i]; math.Abs(s.Accuracy-want) > 0.005 || s.Search <= 0 || s.Transport <= 0 {
				t.Errorf("%d sites: want an accuracy of %v and some time in each part, got %+v", sites, want, s)
			}
		}
	}
}
