package httprows

import (
	"slices"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
)

// ReadLists reads a JSON object whose members have some of the given names, and are arrays of up to so many strings or
// numbers. The list of a member that is absent is nil. Its errors are all [httpserver.Failure]s.
func ReadLists(body []byte, limit int, names ...string) (map[string][]string, error) {
	doc, err := parseBody(body)
	if err != nil {
		return nil, err
	}
	if doc.kind() != '{' {
		return nil, httpserver.BadRequest.Errorf(`the body is no object; send {%q: [...]}`, names[0])
	}
	lists := map[string][]string{}
	for name, member := range doc.members() {
		switch {
		case !slices.Contains(names, name):
			return nil, httpserver.BadRequest.Errorf("the body has %.40q, and may have only %q", name, names)
		case lists[name] != nil || member.kind() != '[':
			return nil, httpserver.BadRequest.Errorf("the body's %q must be one array", name)
		}
		lists[name], err = readList(name, member, limit)
		if err != nil {
			return nil, err
		}
	}
	return lists, nil
}

func readList(name string, array value, limit int) ([]string, error) {
	list := []string{}
	for element := range array.elements() {
		switch {
		case !element.isScalar() || element == "null":
			return nil, httpserver.BadRequest.Errorf("the body's %q may hold only strings and numbers", name)
		case len(list) == limit:
			return nil, httpserver.TooLarge.Errorf("the body's %q has over %d elements; split it", name, limit)
		}
		list = append(list, element.cell().Text)
	}
	return list, nil
}
