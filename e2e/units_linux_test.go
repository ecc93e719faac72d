package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const sandbox = "hushknn-.service.d/sandbox.conf"

// services lists each way in which the files of deploy/ run a program: its unit, and then the files that add to it.
var services = [][]string{
	{"hushknn-master.service", sandbox},
	{"hushknn-slave.service", sandbox},
	{"hushknn-slave.service", sandbox, "postgres.conf"},
	{"hushknn-slave.service", sandbox, "vault.conf"},
}

// settingsOf returns the words of each of a service's settings, under names such as Unit.After.
func settingsOf(t *testing.T, files []string) map[string][]string {
	settings := map[string][]string{}
	for _, file := range files {
		var section string
		for line := range strings.Lines(strings.ReplaceAll(readFile(t, "../deploy/"+file), "\\\n", " ")) {
			if strings.HasPrefix(line, "[") {
				section = strings.Trim(line, "[]\n")
			}
			name, value, isSetting := strings.Cut(line, "=")
			if !isSetting || strings.HasPrefix(line, "#") {
				continue
			}
			name = section + "." + name
			words := strings.Fields(value)
			if len(words) == 0 {
				settings[name] = nil
			}
			settings[name] = append(settings[name], words...)
		}
	}
	return settings
}

func TestDocumentedUnitsNeverStopRestarting(t *testing.T) {
	for _, files := range services {
		settings := settingsOf(t, files)
		for name, want := range map[string]string{
			"Unit.StartLimitIntervalSec": "0",
			"Unit.Wants":                 "network-online.target",
			"Unit.After":                 "network-online.target",
			"Service.Restart":            "always",
		} {
			if !slices.Contains(settings[name], want) {
				t.Errorf("%s: %s is %q, want %s", files, name, settings[name], want)
			}
		}
	}
}

// writtenBy returns the paths at which a slave's command line has it write.
func writtenBy(command []string) []string {
	flag := func(name, otherwise string) string {
		if i := slices.Index(command, name); i >= 0 {
			return command[i+1]
		}
		return otherwise
	}
	key := flag("--key", "")
	paths := []string{key + ".mark", flag("--state", key+".state")}
	if vaultKey := flag("--vault-key", ""); vaultKey != "" {
		paths = append(paths, flag("--vault-state", vaultKey+".state"))
	}
	return paths
}

func TestDocumentedSandboxLeavesWhatAPartyNeeds(t *testing.T) {
	page := readFile(t, "../docs/deploy.md")
	home := regexp.MustCompile(`useradd .*--home-dir (\S+)`).FindStringSubmatch(page)[1]
	if !strings.Contains(readFile(t, "../deploy/postgres.conf"), " "+home+"/.pgpass\n") {
		t.Errorf("postgres.conf does not put .pgpass in %s", home)
	}
	for _, files := range services {
		settings := settingsOf(t, files)
		state := "/var/lib/" + settings["Service.StateDirectory"][0]
		if home != state || !slices.Contains(settings["Service.Environment"], "HOME="+home) {
			t.Errorf("%s: the user's home and HOME must both be %s, which the sandbox shows", files, state)
		}
		if files[0] != "hushknn-slave.service" {
			continue
		}
		for _, path := range writtenBy(settings["Service.ExecStart"]) {
			if !strings.HasPrefix(path+"/", state+"/") && !slices.Contains(settings["Service.ReadWritePaths"], path) {
				t.Errorf("%s: %s is read-only", files, path)
			}
		}
	}
}

func TestLabDocumentedUnits(t *testing.T) {
	suite(t, "systemd", "systemd-analyze")
	installed := strings.NewReplacer("/usr/local/bin/master", binary(t, "master"), "/usr/local/bin/slave", binary(t, "slave"))
	for _, files := range services {
		dir := t.TempDir()
		for _, file := range files {
			path := filepath.Join(dir, file)
			if file != files[0] && file != sandbox {
				path = filepath.Join(dir, files[0]+".d", file)
			}
			check(t, os.MkdirAll(filepath.Dir(path), 0o755))
			check(t, os.WriteFile(path, []byte(installed.Replace(readFile(t, "../deploy/"+file))), 0o644))
		}
		unit := filepath.Join(dir, files[0])
		if complaints, err := exec.Command("systemd-analyze", "verify", unit).CombinedOutput(); err != nil || len(complaints) > 0 {
			t.Errorf("%s: %v\n%s", files, err, complaints)
		}
		run(t, "systemd-analyze", "security", "--offline=true", "--threshold=15", unit) // an exposure of 1.5 in 10
	}
}
