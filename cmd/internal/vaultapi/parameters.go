package vaultapi

import (
	"encoding/csv"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/vaultrows"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

// maxConditions bounds the work of a filter, whose every condition is tried on every row.
const maxConditions = 64

var errManyConditions = fmt.Errorf("a request may have at most %d conditions; one can list many values, as in ward=icu,day",
	maxConditions)

// searchParameters returns those that search and classify share.
func searchParameters(options *vault.SearchOptions) []httpserver.Parameter {
	return []httpserver.Parameter{
		{Name: "k", Set: func(value string) (err error) {
			options.K, err = strconv.Atoi(value)
			if err != nil {
				return errors.New("k is a whole number")
			}
			return nil
		}},
		{Name: "where", Repeatable: true, Set: func(value string) error {
			if len(options.Where) == maxConditions {
				return errManyConditions
			}
			condition, err := table.ParseCondition(value)
			options.Where = append(options.Where, condition)
			return err
		}},
	}
}

func weightsParameter(byDistance *bool) httpserver.Parameter {
	return httpserver.Parameter{Name: "weights", Set: func(value string) (err error) {
		*byDistance, err = vaultrows.ParseWeights(value)
		return err
	}}
}

func columnsParameter(columns *[]string) httpserver.Parameter {
	return httpserver.Parameter{Name: "columns", Set: func(value string) error {
		lines, err := csv.NewReader(strings.NewReader(value)).ReadAll()
		if err != nil || len(lines) > 1 {
			return errors.New(`columns is one line of CSV, such as age,"city, state"`)
		}
		if len(lines) == 1 {
			*columns = lines[0]
		}
		return nil
	}}
}

// checkOnce refuses a column that is asked for twice, by which a small request could take any amount of memory.
func (v *view) checkOnce(columns []string) error {
	if len(columns) < 2 {
		return nil
	}
	key := table.NameKey(v.Columns)
	seen := map[string]bool{}
	for _, name := range columns {
		if seen[key(name)] {
			return httpserver.BadRequest.Errorf("the column %.40q is asked for twice", name)
		}
		seen[key(name)] = true
	}
	return nil
}

// checkOnlyJSON is for a route whose JSON body says everything.
func checkOnlyJSON(r *http.Request) error {
	if r.URL.RawQuery != "" {
		return httpserver.BadRequest.Errorf("%s takes no parameters in its URL; put them in the body", r.URL.Path)
	}
	bodyType, err := httpserver.BodyType(r)
	if err != nil || bodyType != httpserver.TypeJSON {
		return httpserver.WrongType.Errorf("send uncompressed JSON, and set Content-Type to %s; with curl, use --json",
			httpserver.TypeJSON)
	}
	return nil
}
