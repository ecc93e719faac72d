package pairs

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/neighbors"
	"github.com/hushknn/hushknn/table"
)

// FuzzSiteMessage gives the asker any message from a lone site. Any answer must be a class, or a number.
func FuzzSiteMessage(f *testing.F) {
	const k = 2
	classes := &table.Schema{Classes: []string{"a", "b"}}
	var questions []question
	add := func(newScheme func(*scheme.Terms) (scheme.Scheme, error), terms *scheme.Terms) {
		s, err := newScheme(terms)
		if err != nil {
			f.Fatal(err)
		}
		q := question{method: s.(*method), count: 1}
		nearest := &neighbors.Lists{Width: k, Distances: []float64{0.5, 2}, Labels: []float64{1, 0}}
		f.Add(uint8(len(questions)), binary.LittleEndian.AppendUint16(q.reduce(nearest).Encode(terms), k))
		questions = append(questions, q)
	}
	add(NewDMin, &scheme.Terms{Schema: classes, K: k})
	add(NewTopK, &scheme.Terms{Schema: classes, K: k, Threshold: 0.3})
	add(NewTopK, &scheme.Terms{Schema: classes, K: k, Probabilities: true, ByDistance: true})
	add(NewTopK, &scheme.Terms{Schema: &table.Schema{Regress: true}, K: k, ByDistance: true})

	f.Fuzz(func(t *testing.T, which uint8, message []byte) {
		q := questions[int(which)%len(questions)]
		pairs, held, err := q.decode(message)
		if err != nil || held < k {
			return
		}
		answers := q.NewAnswers(q.count)
		q.decide(answers, []*neighbors.Lists{pairs})
		if label := answers.Labels[0]; math.IsNaN(label) || !q.Schema.Regress && !q.AllowsLabel(label) {
			t.Errorf("%+v gave %v", pairs, label)
		}
	})
}
