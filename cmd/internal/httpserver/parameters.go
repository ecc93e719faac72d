package httpserver

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A Parameter is one that a route takes in its URL.
type Parameter struct {
	Name       string
	Repeatable bool
	Set        func(value string) error // called for each value
}

// Text returns a parameter that sets a string.
func Text(name string, to *string) Parameter {
	return Parameter{Name: name, Set: func(value string) error {
		*to = value
		return nil
	}}
}

// Switch returns a parameter that is true or false.
func Switch(name string, to *bool) Parameter {
	return Parameter{Name: name, Set: func(value string) (err error) {
		*to, err = strconv.ParseBool(value)
		if err != nil {
			return fmt.Errorf("%s is true or false", name)
		}
		return nil
	}}
}

// ParseParameters sets the parameters in a request's URL. It refuses any other, so that a misspelt one cannot be ignored.
func ParseParameters(r *http.Request, known []Parameter) error {
	given, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return BadRequest.Errorf("the query string: %v; write ; as %%3B", err)
	}
	for name, values := range given {
		i := slices.IndexFunc(known, func(p Parameter) bool { return p.Name == name })
		if i < 0 {
			return BadRequest.Errorf("there is no parameter %.40q; %s", name, listOf(known))
		}
		if !known[i].Repeatable && slices.Min(values) != slices.Max(values) {
			return BadRequest.Errorf("the parameter %.40q has several values", name)
		}
		for _, value := range values {
			if err := known[i].Set(value); err != nil {
				return BadRequest.Wrap(err)
			}
		}
	}
	return nil
}

func listOf(parameters []Parameter) string {
	var names []string
	for _, p := range parameters {
		names = append(names, p.Name)
	}
	last := len(names) - 1
	if last == 0 {
		return "there is only " + names[0]
	}
	return "there are " + strings.Join(names[:last], ", ") + " and " + names[last]
}
