package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// fileVersion is written, and every version from 1 is read alike. Version 2 has settings that 1 lacked.
	fileVersion = 2
	maxFileSize = 32 << 20
)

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
//
// The file is TOML, of up to 32 MiB. Comments, layout and defaults left unwritten do not count, and parties refuse each other
// for any other difference. Beside the [Settings], it has these:
//
//	version       2, or 1 for a file from the first release, whose default protocol is blind
//	rankers       three sites' names; by default the first three
//	master_ranks  with two sites, must be true, to state that a third party runs the master, which is then the third ranker
//	askers        the sites that may ask as themselves, under hidden and blind
//	master_asks   whether the master may ask too; by default it may
//	[master]      id, and addresses as HOST:PORT or multiaddrs
//	[[site]]      name; ids, one for each slave; ranks_only; addresses, for a ranker's direct links
//	[schema]      label; person; classes, or regress; columns, or dimensions: see table.Schema
func ParseFederation(r io.Reader) (*Federation, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("a federation file has at most %d MiB", maxFileSize>>20)
	}
	stored := storedFile{storedSettings: storedSettings(DefaultSettings())}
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
		return fmt.Errorf("line %d: unknown setting %q; check its spelling and its section",
			line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return fmt.Errorf("line %d: %s", line, inPlainWords(bad))
	}
	return err
}

// wantedValues says how to write a setting, by the end of the name of its Go type. Any other is text.
var wantedValues = []struct{ goType, advice string }{
	{goType: "[]string", advice: "a list in square brackets"},
	{goType: "[]float64", advice: "a list of numbers in square brackets"},
	{goType: "int", advice: "a whole number, without quotes"},
	{goType: "float64", advice: "a number, without quotes"},
	{goType: "bool", advice: "true or false, without quotes"},
}

var wrongType = regexp.MustCompile(`cannot (?:decode|store|assign)(?:.*struct field \S*?(\w+) of type (.+))?`)

// inPlainWords rewords the library's complaint about a value's type, which speaks of Go's.
func inPlainWords(bad *toml.DecodeError) string {
	parts := wrongType.FindStringSubmatch(bad.Error())
	if parts == nil {
		return strings.TrimPrefix(bad.Error(), "toml: ")
	}
	field := parts[1]
	goType := parts[2]
	isTable := strings.Contains(goType, "stored") || strings.Contains(goType, "struct") || strings.HasPrefix(goType, "map")
	if field == "" || isTable {
		return "this has the wrong kind of value; compare it with a file from 'master init'"
	}
	name := strings.ToLower(field)
	if key := bad.Key(); len(key) > 0 {
		name = key[len(key)-1]
	}
	for _, wanted := range wantedValues {
		if strings.HasSuffix(goType, wanted.goType) {
			return name + " must be " + wanted.advice
		}
	}
	return name + " must be text, in quotes"
}

// Format validates the federation and returns it as a commented file.
func (f *Federation) Format() ([]byte, error) {
	if err := f.Validate(); err != nil {
		return nil, err
	}
	var w fileWriter
	w.comment("A hushknn federation. Every party needs a copy that means the same; comments",
		"and layout do not count. It holds no key and no row.")
	w.line("")
	w.set("version", fileVersion)
	w.line("")
	f.writeSettings(&w)
	f.writeMembers(&w)
	if _, categories := f.Schema.Width(); categories > 0 && f.Protocol.HidesQueries() {
		w.comment("Values that a category does not list are told apart by a short hash. Equal ones",
			"always match, and two different ones do at most one time in 16 (in a boolean, always).")
	}
	err := toml.NewEncoder(&w).Encode(map[string]any{"schema": storedSchemaOf(f.Schema)})
	if f.Stretch != nil {
		f.writeStretch(&w)
	}
	return w.Bytes(), err
}

// writeSettings leaves nothing to a default that depends on other settings.
func (f *Federation) writeSettings(w *fileWriter) {
	w.set("protocol", f.Protocol.row().name,
		"hidden: no site sees a query, and the master learns the answer alone. The",
		"  rankers hold shares of all that the sites serve.",
		"blind: the sites see the queries, and the master learns the answer alone.",
		"topk, dmin: the sites see the queries, and the master learns distances too.")
	w.set("group", f.GroupSize(),
		"Enough queries can rebuild whatever a site serves. It serves averages of at",
		"least this many people; 1 serves its rows as they are.")
	w.set("cipher", f.Cipher, "ecdh, or for topk and dmin a baseline: rsa or none. Links also have TLS.")
	w.line("")
	w.set("k", f.K, "How many neighbours vote.")
	w.set("metric", f.Metric, "euclidean, manhattan or cosine.")
	w.set("scale", f.scale(), "standard (by the means and deviations below) or none.")
	if f.clamps() {
		w.comment("A number farther than this from its mean (or from 0, if none is given) counts as if it",
			"were at the edge. It is in deviations, unless scale is none. A wider range has coarser steps.")
		w.line(fmt.Sprintf("range = %s", floatText(f.numberRange())))
	}
	w.set("output", f.Output, "class or probabilities.")
	w.set("weights", f.Weights, "uniform, or under topk, distance.")
	if f.Threshold != 0 {
		w.comment("The second class is predicted if it has at least this share of the votes.")
		w.line("threshold = " + floatText(f.Threshold))
	}
	if f.LabelLimit != 0 {
		w.comment("No label may be larger than this. Means are exact to 16 digits of it.")
		w.line(fmt.Sprintf("label_limit = %.16e", f.LabelLimit))
	}
	w.line("")
	w.set("quorum", f.Quorum, "The fewest sites that may answer a batch; 0 means every site.")
	w.set("budget", f.Budget, "The most queries that a site answers for each asker in a UTC day; -1 means no limit.")
	w.set("calibrate", f.Calibrate, "Whether 'master calibrate' may learn pooled means and deviations, once.")
	w.set("tune", f.Tune, "Whether 'master tune' and 'master evaluate' may learn pooled figures and scores, a few times.")
}

func (f *Federation) writeMembers(w *fileWriter) {
	w.set("rankers", f.rankerNames(),
		"Under hidden and blind, three parties rank on secret shares. All must be up, and no two may collude.")
	if f.MasterRanks() {
		w.set("master_ranks", true, "The master is the third, so it must be run by a party that is neither site.")
	}
	w.set("master_asks", !f.MasterOnlyRelays, "Whether the master may ask. If not, it only relays.")
	w.set("askers", append([]string{}, f.askerNames()...),
		"The sites that may ask. The master sees neither their queries nor their answers.")
	w.line("")
	w.line("[master]")
	w.set("id", f.Master.ID)
	w.set("addresses", f.Master.Addresses)
	w.line("")
	w.comment("Equal distances go to the earlier site. A site may list several slaves.")
	for _, site := range f.Sites {
		w.line("[[site]]")
		w.set("name", site.Name)
		w.set("ids", site.Slaves)
		if site.RanksOnly {
			w.set("ranks_only", true)
		}
		if len(site.Addresses) > 0 {
			w.set("addresses", site.Addresses, "It listens here for the other rankers. Where they cannot reach it, the master relays.")
		}
		w.line("")
	}
}

// A fileWriter lays out the part of a file that people edit.
type fileWriter struct{ bytes.Buffer }

func (w *fileWriter) line(text string) { w.WriteString(text + "\n") }

func (w *fileWriter) comment(lines ...string) {
	for _, line := range lines {
		w.line("# " + line)
	}
}

// set writes a setting below its comment. JSON's whole numbers, strings and arrays are also TOML's.
func (w *fileWriter) set(name string, value any, comment ...string) {
	w.comment(comment...)
	text, _ := json.Marshal(value) // no setting of a valid federation fails
	w.line(name + " = " + string(text))
}

// floatText writes a number that TOML will not take for an integer, which could be too large for one.
func floatText(x float64) string {
	text := fmt.Sprint(x)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text
}
