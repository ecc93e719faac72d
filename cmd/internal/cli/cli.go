// Package cli holds what master, slave and vault share: their flags for tables, and the ways in which they print what
// a library has said. Each of those ways puts flags in place of the library's names for its options.
package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/optionnames"
	"github.com/hushknn/hushknn/internal/command"
)

// flagNames are those of the running program, once Main has started.
var flagNames = optionnames.ForProgram("")

// Main runs a program, as [command.Main] does.
func Main(root *cobra.Command) int {
	flagNames = optionnames.ForProgram(root.Name())
	return command.Main(root, flagNames)
}

// PrintNotes prints a library's notes, one to a line.
func PrintNotes(w io.Writer, notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(w, flagNames.Replace(note))
	}
}

// Logger writes to standard error: readable text on a terminal, JSON otherwise.
func Logger() zerolog.Logger {
	var out io.Writer = os.Stderr
	if command.OnTerminal() {
		out = zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly}
	}
	return zerolog.New(logWriter{out: out}).Level(zerolog.InfoLevel).With().Timestamp().Logger()
}

// A logWriter names flags in the strings of each line of JSON that zerolog writes.
type logWriter struct{ out io.Writer }

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

func (w logWriter) Write(line []byte) (int, error) {
	_, err := w.out.Write(jsonString.ReplaceAllFunc(line, withFlagNames))
	if err != nil {
		return 0, err
	}
	return len(line), nil
}

func withFlagNames(quoted []byte) []byte {
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		return quoted
	}
	replaced := flagNames.Replace(text)
	if replaced == text {
		return quoted
	}
	requoted, _ := json.Marshal(replaced) // a string always marshals
	return requoted
}

// Size writes a number of bytes for people to read.
func Size(bytes int64) string {
	value := float64(bytes) / 1e3
	units := []string{"kB", "MB", "GB", "TB"}
	for value >= 1000 && len(units) > 1 {
		value /= 1000
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %s", value, units[0])
}

// Clamped says that so many cells were beyond a federation's range.
func Clamped(cells int) string {
	return fmt.Sprintf("cells beyond the range, which count as if they were at its edge: %d", cells)
}
