package main

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// Every instruction that is emitted as a number must disassemble to the text in its comment.
func TestEncodingsAgreeWithBinutils(t *testing.T) {
	objdump, err := exec.LookPath("aarch64-linux-gnu-objdump")
	if err != nil {
		t.Skip("needs Debian's binutils-aarch64-linux-gnu")
	}
	for _, kernels := range packages {
		kernels()
	}
	emitted := regexp.MustCompile(`WORD \$(\w+) // (.*)`).FindAllStringSubmatch(assembly.String(), -1)
	var code []byte
	for _, instruction := range emitted {
		word, err := strconv.ParseUint(instruction[1], 0, 32)
		if err != nil {
			t.Fatal(err)
		}
		code = binary.LittleEndian.AppendUint32(code, uint32(word))
	}
	path := filepath.Join(t.TempDir(), "code")
	if err := os.WriteFile(path, code, 0o600); err != nil {
		t.Fatal(err)
	}
	listing, err := exec.Command(objdump, "--disassemble-all", "--target=binary", "--architecture=aarch64", path).Output()
	if err != nil {
		t.Fatal(err)
	}

	read := regexp.MustCompile(`(?m)^ *\w+:\t\w{8} \t(.*)`).FindAllStringSubmatch(string(listing), -1)
	if len(emitted) == 0 || len(read) != len(emitted) {
		t.Fatalf("emitted %d instructions, and read %d", len(emitted), len(read))
	}
	for i, instruction := range emitted {
		if got := strings.ReplaceAll(read[i][1], "\t", " "); got != instruction[2] {
			t.Errorf("%s is %q, not %q", instruction[1], got, instruction[2])
		}
	}
}
