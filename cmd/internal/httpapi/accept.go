package httpapi

import (
	"mime"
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

// replyType returns the type in which to answer. A reply has the form of its request, unless the client accepts only
// the other.
func replyType(sent, accept string) (string, error) {
	same := typeJSON
	other := typeCSV
	if sent == typeCSV {
		same = typeCSV
		other = typeJSON
	}
	onSame := verdictOn(same, accept)
	if verdictOn(other, accept) > onSame {
		return other, nil
	}
	if onSame == excluded {
		return "", notAcceptable.errorf("Accept excludes both %s and %s", typeJSON, typeCSV)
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
