package links

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/hushknn/hushknn/experiments/internal/wan"
	"github.com/hushknn/hushknn/internal/dataset"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// A federation is a master in this process, and a slave process for each site.
type federation struct {
	*Options
	*protocol.Master
	dir     string
	hub     *wan.Host
	slaves  []*exec.Cmd
	queries *table.Batch
}

func (f *federation) path(format string, args ...any) string {
	return filepath.Join(f.dir, fmt.Sprintf(format, args...))
}

// writeSites deals the rows round to the sites' files.
func (f *federation) writeSites() error {
	var header []byte
	var rows [][]byte
	add := func(text []byte) {
		header, text, _ = bytes.Cut(text, []byte("\n"))
		rows = append(rows, bytes.Split(bytes.TrimSpace(text), []byte("\n"))...)
	}
	if f.Data == "" {
		for site := range dataset.MaxSites {
			add(dataset.Landsat.SiteCSV(site))
		}
	} else {
		text, err := os.ReadFile(f.Data)
		if err != nil {
			return err
		}
		add(text)
	}
	for site := range f.Sites {
		lines := [][]byte{header}
		for row := site; row < len(rows); row += f.Sites {
			lines = append(lines, rows[row])
		}
		if err := os.WriteFile(f.path("%d.csv", site), bytes.Join(lines, []byte("\n")), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// writeFile makes the keys, and has 'master init' make the federation file.
func (f *federation) writeFile(ctx context.Context) (*protocol.Key, error) {
	key, err := protocol.CreateKey(f.path("master.key"))
	if err != nil {
		return nil, err
	}
	args := []string{"init", "--key", f.path("master.key"), "--address", wan.Address(0) + ":4001", "--label", f.Label,
		"--budget=-1", "--protocol", f.Protocol, "-k", strconv.Itoa(f.K)}
	for site := range f.Sites {
		own, err := protocol.CreateKey(f.path("%d.key", site))
		if err != nil {
			return nil, err
		}
		args = append(args, fmt.Sprintf("--site=site%d=%s", site, own.ID()), "--sample", f.path("%d.csv", site))
		if f.Direct && site < 3 {
			args = append(args, fmt.Sprintf("--direct=site%d=%s:4002", site, wan.Address(site+1)))
		}
	}
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, filepath.Join(f.Bin, "master"), args...)
	cmd.Stderr = &complaint
	text, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, &complaint)
	}
	return key, os.WriteFile(f.path("federation.toml"), text, 0o600)
}

// start returns once every site is ready. The slaves and the links end with the context.
func (f *federation) start(ctx context.Context) error {
	if err := f.writeSites(); err != nil {
		return err
	}
	key, err := f.writeFile(ctx)
	if err != nil {
		return err
	}
	file, err := protocol.ReadFederation(f.path("federation.toml"))
	if err != nil {
		return err
	}
	f.queries, _, err = table.Load(ctx, table.Source{Path: f.path("0.csv")}, file.Schema)
	if err != nil {
		return err
	}
	f.hub, err = f.Network.Connect(ctx, 0, os.Getpid(), wan.Line{Rate: f.Line.Rate})
	if err != nil {
		return err
	}
	f.Master, err = protocol.NewMaster(file, key, protocol.MasterOptions{})
	if err != nil {
		return err
	}
	for site := range f.Sites {
		cmd := exec.CommandContext(ctx, filepath.Join(f.Bin, "slave"), "serve",
			"--federation", f.path("federation.toml"), "--key", f.path("%d.key", site), "--data", f.path("%d.csv", site))
		wan.Isolate(cmd)
		if err := cmd.Start(); err != nil {
			return err
		}
		f.slaves = append(f.slaves, cmd)
		if _, err := f.Network.Connect(ctx, site+1, cmd.Process.Pid, f.Line); err != nil {
			return err
		}
	}
	return f.Ready(ctx)
}

// close waits for the slaves, whose context must have ended.
func (f *federation) close() {
	for _, cmd := range f.slaves {
		_ = cmd.Wait() // it was killed
	}
	if f.Master != nil {
		_ = f.Close()
	}
}
