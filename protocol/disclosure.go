package protocol

import (
	"fmt"
	"strings"
)

// Disclosure says, in a sentence, what the federation lets the master learn.
func (f *Federation) Disclosure() string {
	answer := "the predicted class"
	if f.Schema.Regress {
		answer = "the mean of the k nearest labels"
	} else if f.Output == Probabilities {
		answer = "the votes for each class"
	}
	const trust = "; from such distances it can rebuild a site's records, so the sites must trust it"

	text := "for each query the master learns "
	switch {
	case f.Protocol == DMin:
		text += "each site's majority class and that class's nearest distance" + trust
	case f.Protocol == TopK:
		text += fmt.Sprintf("the distances and labels of each site's %d nearest rows", f.K) + trust
	case len(f.Sites) == 1:
		text += answer + " and no distance"
	case len(f.Sites) == 2:
		text += answer + " and no distance, so long as it, being the third ranker, follows the protocol and colludes with neither site"
	default:
		text += fmt.Sprintf("%s and no distance, so long as no two of the rankers (%s) collude", answer, strings.Join(f.rankerNames(), ", "))
	}
	if f.Quorum > 0 && f.Quorum < len(f.Sites) {
		text += fmt.Sprintf("; it may ask as few as %d of the %d sites", f.Quorum, len(f.Sites))
	}
	if f.Calibrate {
		text += "; it may also learn each column's pooled count, mean and deviation"
	}
	return text
}
