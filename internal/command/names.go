package command

import (
	"regexp"
	"strings"
)

// Names says what a program's user calls the libraries' options. A library's message names an option by its Go
// identifier, such as Hints.Regress, which is the key here; the value is, for example, a flag.
type Names map[string]string

// word matches an identifier together with any path or quotation that it is part of. So a file or a quoted cell that
// happens to be called like an option equals no key, and keeps its name.
var word = regexp.MustCompile(`["\w./\\-]*\w\.[A-Z]\w*(?:"|[./\\-]\w+)*`)

// Replace returns a message with the user's name for each option in it.
func (n Names) Replace(message string) string {
	if !strings.Contains(message, ".") {
		return message
	}
	return word.ReplaceAllStringFunc(message, func(identifier string) string {
		if name, known := n[identifier]; known {
			return name
		}
		return identifier
	})
}
