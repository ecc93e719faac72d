//go:build unix

package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// writeVectors writes NAME.fvecs with 40 vectors around (10, 20, 30), and their labels beside it.
func (s *stage) writeVectors(name string, random *rand.Rand) {
	type record struct {
		Length int32
		Vector [3]float32
	}
	records := make([]record, 40)
	labels := "class\n"
	for i := range records {
		records[i].Length = 3
		for j := range records[i].Vector {
			records[i].Vector[j] = float32(10*float64(j+1) + random.NormFloat64())
		}
		labels += []string{"a\n", "b\n"}[i%2]
	}
	data, err := binary.Append(nil, binary.LittleEndian, records)
	s.check(err)
	s.write(name+".fvecs", string(data))
	s.write(name+".labels.csv", labels)
}

func TestCalibrationIsTheSameFromAVaultOfVectors(t *testing.T) {
	s := newStage(t)
	s.run("slave keygen --key west.key")
	random := rand.New(rand.NewPCG(1, 2))
	sites := []string{"north", "south", "west"}
	initialise := "master init --key master.key --sample north.fvecs --label class --scale standard --calibrate --address " + s.address
	for _, site := range sites {
		s.writeVectors(site, random)
		initialise += fmt.Sprintf(" --site %s=%s", site, s.run("slave id --key "+site+".key"))
	}
	s.write("federation.toml", s.run(initialise))
	s.run("vault keygen --key vault.key")
	s.run("vault build --key vault.key --store store --label class north.fvecs")

	startSlave := func(site, data string) *daemon {
		return s.start("slave serve --federation federation.toml --key " + site + ".key --data " + data)
	}
	north := startSlave("north", "store --vault-key vault.key")
	startSlave("south", "south.fvecs")
	startSlave("west", "west.fvecs")
	got := s.run("master calibrate" + files)

	s.check(north.cmd.Process.Kill())
	_ = north.cmd.Wait()
	for _, site := range sites {
		s.run("slave accept --calibrate --federation federation.toml --key " + site + ".key")
	}
	startSlave("north", "north.fvecs")
	// The file has cost the sites their consent, so it goes to stderr if nobody reads stdout.
	var stderr strings.Builder
	again := s.command("master calibrate" + files)
	again.Stdout = s.closedPipe()
	again.Stderr = &stderr
	if again.Run() == nil {
		t.Error("it wrote to a closed pipe")
	}
	_, want, _ := strings.Cut(stderr.String(), "here is the file:\n")
	want, _, _ = strings.Cut(want, "master: write")
	if got != want || !strings.Contains(got, "\nmeans = [") {
		t.Errorf("from the vault:\n%s\nfrom its file:\n%s", got, want)
	}

	s.start(serve).await(`"serving"`)
	s.fail("master calibrate"+files, "stop it first")
}
