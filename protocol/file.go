package protocol

import (
	"bytes"
	_ "embed" // for the file's template
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/template"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hushknn/hushknn/table"
)

const (
	// fileVersion is written, and every version from 1 is read alike. Version 2 has settings that 1 lacked.
	fileVersion = 2
	maxFileSize = 32 << 20
)

// file is a federation as it is stored, with its IDs as text.
type file struct {
	Version int
	Settings
	Rankers     []string
	MasterRanks bool `toml:"master_ranks"`
	Master      struct {
		ID        string
		Addresses []string
	}
	Site []struct {
		Name      string
		IDs       []string
		RanksOnly bool `toml:"ranks_only"`
	}
	Schema *table.Schema
}

func (stored *file) federation() (*Federation, error) {
	master, err := ParseID(stored.Master.ID)
	if err != nil {
		return nil, fmt.Errorf("the master: %w", err)
	}
	f := &Federation{Settings: stored.Settings, Rankers: stored.Rankers, Master: Endpoint{master, stored.Master.Addresses}, Schema: stored.Schema}
	for _, s := range stored.Site {
		site, err := ParseSite(s.Name, s.IDs...)
		if err != nil {
			return nil, err
		}
		site.RanksOnly = s.RanksOnly
		f.Sites = append(f.Sites, site)
	}
	f.Group = f.GroupSize()
	if err := f.Validate(); err != nil {
		return nil, err
	}
	if f.MasterRanks() && !stored.MasterRanks && stored.Version > 1 {
		return nil, errors.New("with two sites the master would rank, and a site that ran it would hold two shares; " +
			"add a third ranker or, if a third party runs the master, set master_ranks = true")
	}
	if !f.MasterRanks() && stored.MasterRanks {
		return nil, errors.New("the master ranks only under blind with two sites; remove master_ranks")
	}
	return f, nil
}

//go:embed federation.toml.tmpl
var fileTemplate string

// ReadFederation reads and validates a federation file.
func ReadFederation(path string) (*Federation, error) {
	r, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; 'master init' prints a federation file", err)
	}
	defer r.Close()
	f, err := ParseFederation(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// ParseFederation reads and validates the text of a federation file. Settings
// that it leaves out take their defaults, and unknown ones are errors.
func ParseFederation(r io.Reader) (*Federation, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("a federation file has at most %d MiB", maxFileSize>>20)
	}
	stored := file{Settings: DefaultSettings()}
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&stored)
	if stored.Version > fileVersion {
		return nil, fmt.Errorf("the file has version %d, and this program reads up to version %d; upgrade it", stored.Version, fileVersion)
	}
	if err != nil {
		return nil, locate(err)
	}
	if stored.Version < 1 {
		return nil, fmt.Errorf("a federation file starts with 'version = %d'; 'master init' prints one", fileVersion)
	}
	return stored.federation()
}

// locate adds the line number to a TOML error.
func locate(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: unknown setting %q; check its spelling and its section", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

// Format validates the federation and returns it as a commented file.
func (f *Federation) Format() ([]byte, error) {
	if err := f.Validate(); err != nil {
		return nil, err
	}
	// JSON's strings and arrays are also TOML's.
	literal := func(v any) (string, error) {
		text, err := json.Marshal(v)
		return string(text), err
	}
	layout := template.Must(template.New("").Funcs(template.FuncMap{"literal": literal}).Parse(fileTemplate))

	var text bytes.Buffer
	if err := layout.Execute(&text, f.explicit()); err != nil {
		return nil, err
	}
	err := toml.NewEncoder(&text).Encode(map[string]any{"schema": f.Schema})
	return text.Bytes(), err
}
