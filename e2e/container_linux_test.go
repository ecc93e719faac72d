package e2e

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// newImage makes an image that holds the commands and nothing else.
func newImage(t *testing.T) string {
	dir := t.TempDir()
	image := uniqueName()
	check(t, build(dir, "CGO_ENABLED=0"))
	run(t, "sh", "-c", `tar -C "$0" -c . | docker import - "$1"`, dir, image)
	t.Cleanup(func() { run(t, "docker", "rmi", image) })
	return image
}

// A container is a machine that is made anew for each process. It has no Docker
// network: its namespace is plugged into the test's lan once it is running.
type container struct {
	*namespace
	cable             *cable
	image, volume, id string
}

// contain moves a party from its namespace to containers.
func (f *federation) contain(p *party, cable *cable, image string) {
	p.on = &container{namespace: p.on.(*namespace), cable: cable, image: image, volume: f.dir + ":" + f.dir}
}

func (c *container) start(cmd *exec.Cmd) error {
	id := uniqueName()
	c.id = id
	cmd.Args[0] = "/" + filepath.Base(cmd.Path)
	c.t.Cleanup(func() { _ = exec.Command("docker", "rm", "--force", id).Run() }) // it is usually gone
	err := startUnder(cmd, "docker", "run", "--rm", "--name", id, "--env", "GOGC", "--env", "HUSHKNN_TOKEN",
		"--network", "none", "--read-only", "--cap-drop", "all", "--volume", c.volume, c.image)
	if err != nil {
		return err
	}
	var pid string
	eventually(c.t, func() error {
		output, err := exec.Command("docker", "inspect", "--format", "{{.State.Pid}}", id).Output()
		pid = strings.TrimSpace(string(output))
		if pid == "0" {
			return errors.New("the container is not running")
		}
		return err
	})
	c.cable.lan.ip("link delete %s", c.cable.port)
	run(c.t, "ip", "netns", "delete", c.name)
	run(c.t, "ip", "netns", "attach", c.name, pid)
	c.cable.plugInto(c.namespace)
	return nil
}

func (c *container) signal(_ *exec.Cmd, sig syscall.Signal) error {
	switch sig {
	case syscall.SIGSTOP:
		return exec.Command("docker", "pause", c.id).Run()
	case syscall.SIGCONT:
		return exec.Command("docker", "unpause", c.id).Run()
	}
	return exec.Command("docker", "kill", "--signal", strconv.Itoa(int(sig)), c.id).Run()
}
