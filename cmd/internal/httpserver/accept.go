package httpserver

import (
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// A verdict is what an Accept header says of a media type.
type verdict int

const (
	excluded verdict = iota // with q=0
	unmentioned
	allowed
)

// The media types that every server takes.
const (
	TypeJSON = "application/json"
	TypeCSV  = "text/csv"

	typeTSV = "text/tab-separated-values"
)

// BodyType returns the type of a request's body, which is JSON, CSV or one of some others. All delimited text counts as CSV.
func BodyType(r *http.Request, others ...string) (string, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return "", WrongType.Errorf("send the body uncompressed")
	}
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch {
	case mediaType == TypeJSON || slices.Contains(others, mediaType):
		return mediaType, nil
	case mediaType == TypeCSV || mediaType == typeTSV:
		return TypeCSV, nil
	}
	return "", WrongType.Errorf("set Content-Type to %s or %s; with curl, use --json, or -H and --data-binary", TypeJSON, TypeCSV)
}

// ReplyType returns the type in which to answer. A reply has the form of its request, unless the client accepts only
// the other.
func ReplyType(r *http.Request, sent string) (string, error) {
	accept := strings.Join(r.Header.Values("Accept"), ",")
	same := TypeJSON
	other := TypeCSV
	if sent == TypeCSV {
		same = TypeCSV
		other = TypeJSON
	}
	onSame := verdictOn(same, accept)
	if verdictOn(other, accept) > onSame {
		return other, nil
	}
	if onSame == excluded {
		return "", NotAcceptable.Errorf("Accept excludes both %s and %s", TypeJSON, TypeCSV)
	}
	return same, nil
}

// verdictOn follows the most specific range that covers a type.
func verdictOn(mediaType, accept string) verdict {
	family, _, _ := strings.Cut(mediaType, "/")
	for _, covering := range []string{mediaType, family + "/*", "*/*"} {
		for item := range strings.SplitSeq(accept, ",") {
			name, parameters, _ := mime.ParseMediaType(item)
			if name != covering {
				continue
			}
			weight, err := strconv.ParseFloat(parameters["q"], 64)
			if err == nil && weight <= 0 {
				return excluded
			}
			return allowed
		}
	}
	return unmentioned
}
