package imagescore

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/table"
)

// Speed adds the rate at which each feature set reads each folder, as a site
// does at start-up. peer, unless empty, is a command to time on the same files.
func Speed(ctx context.Context, r *report.Report, dirs, sets, peer []string) error {
	r.Heading("Extraction from files")
	r.Textf("Images a second on %d cores, at the best of three passes, with the pin already fitted.", runtime.GOMAXPROCS(0))
	results := r.Table("Folder", "Features", "hushknn", "Peer", "Ratio")
	for _, dir := range dirs {
		var peerSeconds float64
		for _, features := range sets {
			in, err := infer(ctx, dir, features)
			if err != nil {
				return err
			}
			names := in.Tables[0].IDs
			seconds, err := timeLoad(ctx, dir, in.Schema)
			if err != nil {
				return err
			}
			if len(peer) > 0 && peerSeconds == 0 {
				peerSeconds, err = timePeer(ctx, peer, dir, names)
				if err != nil {
					return err
				}
			}
			rate := func(seconds float64) string { return fmt.Sprintf("%.0f", float64(len(names))/seconds) }
			peerRate := ""
			ratio := ""
			if len(peer) > 0 {
				peerRate = rate(peerSeconds)
				ratio = fmt.Sprintf("%.1f", peerSeconds/seconds)
			}
			results.Row(filepath.Base(dir), features, rate(seconds), peerRate, ratio)
		}
	}
	return nil
}

func timeLoad(ctx context.Context, dir string, schema *table.Schema) (seconds float64, err error) {
	passes := make([]float64, 3)
	for i := range passes {
		start := time.Now()
		if _, _, err := table.Load(ctx, source(dir), schema); err != nil {
			return 0, err
		}
		passes[i] = time.Since(start).Seconds()
	}
	return slices.Min(passes), nil
}

func timePeer(ctx context.Context, peer []string, dir string, names []string) (seconds float64, err error) {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	list, err := json.Marshal(paths)
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, peer[0], slices.Concat(peer[1:], []string{strconv.Itoa(runtime.GOMAXPROCS(0))})...)
	cmd.Stdin = bytes.NewReader(list)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return 0, fmt.Errorf("the peer: %w", err)
	}
	return strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
}
