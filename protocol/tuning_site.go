package protocol

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/scheme/hidden"
	"github.com/hushknn/hushknn/protocol/internal/site/groups"
	"github.com/hushknn/hushknn/protocol/internal/site/ledger"
	"github.com/hushknn/hushknn/protocol/internal/tune"
	"github.com/hushknn/hushknn/protocol/internal/tune/page"
	"github.com/hushknn/hushknn/table"
)

// A siteRun is a slave's memory of one run.
type siteRun struct {
	id      string
	holding *holding

	mu   sync.Mutex // held during a step
	site *tune.Site
	spec *frameSpec // that of its first step, and so of every step
}

// prepareTuning checks the master's call, and returns the slave's part.
func (s *Slave) prepareTuning(h *holding, request mesh.Request, message []byte) (func(exchange.Exchange) error, error) {
	var call tuningCall
	if err := json.Unmarshal(message, &call); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if call.Step == nil {
		if err := h.CheckTuning(TuneOptions{}); err != nil {
			return nil, err
		}
		join := func(x exchange.Exchange) error {
			begin := func() error { return s.beginRun(h, request, call.Run) }
			return h.sum.Contribute(x.Channel(tuningChannel), begin, columnsToPool(h.Schema, h.served.Batch)...)
		}
		return join, s.state.MayTune()
	}
	run := s.run.Load()
	if run == nil || run.id != call.Run || run.holding != h {
		return nil, ErrRunEnded
	}
	asked := sha256.Sum256(message)
	return func(x exchange.Exchange) error {
		totals, err := s.takeStep(x, run, &call, asked[:])
		if err != nil {
			return err
		}
		return h.sum.AddFigures(x.Channel(tuningChannel), totals)
	}, nil
}

// beginRun counts and logs a run.
func (s *Slave) beginRun(h *holding, request mesh.Request, id string) error {
	rows, err := h.tuningRows()
	if err != nil {
		return err
	}
	left, err := s.state.UseTuning()
	if err != nil {
		return err
	}
	if s.ledger != nil {
		request.Count = 0
		if err := s.ledger.Note(ledger.Tuning, h.entryFor(request)); err != nil {
			return err
		}
	}
	s.log.Info().Int("runs_left", left).Msg("taking part in a run of tuning")
	s.run.Store(&siteRun{id: id, holding: h, site: tune.NewSite(rows, uint64(h.self))})
	return nil
}

// tuningRows gives averages to learn from even where rows are served as they are, since a sum for a rare class or value
// could otherwise be one person's row.
func (h *holding) tuningRows() (tune.Rows, error) {
	if h.partial {
		return tune.Rows{}, errPartlyLoaded
	}
	served := h.served.Batch
	if h.GroupSize() == 1 {
		own := &table.Batch{Rows: served.Rows, Labels: served.Labels, People: h.data.People, Unlisted: h.data.Unlisted}
		averages, err := new(groups.Groups).Update(own, groups.Terms{Schema: h.Schema, Space: h.schemeTerms.Space, Size: DefaultGroup})
		if err != nil {
			return tune.Rows{}, err
		}
		return tune.Rows{Served: averages.Batch, Own: own, ServedAs: averages.AverageOf, SearchOwn: true}, nil
	}
	rows := tune.Rows{Served: served, Own: h.data.Batch, ServedAs: slices.Clone(h.served.AverageOf)}
	if h.Schema.NoMeans { // under which a row with a gap could be no query
		numbers, _ := h.Schema.Width()
		for _, gap := range h.data.Gaps {
			rows.ServedAs[gap/numbers] = -1
		}
	}
	return rows, nil
}

// takeStep returns the slave's totals.
func (s *Slave) takeStep(x exchange.Exchange, run *siteRun, call *tuningCall, asked []byte) ([]float64, error) {
	run.mu.Lock()
	defer run.mu.Unlock()
	h := run.holding
	run.spec = cmp.Or(run.spec, &call.frameSpec)
	if !reflect.DeepEqual(*run.spec, call.frameSpec) {
		return nil, fmt.Errorf("%w: the scaling has changed during a run", ErrMalformed)
	}
	frame, cells, err := h.frameOf(call.frameSpec)
	if err == nil {
		err = run.site.Admit(frame, call.Step)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if err := h.sum.AwaitEnoughSites(x.Channel(tuningChannel), run.site.FillsEveryFold(), asked); err != nil {
		return nil, err
	}
	totals, err := run.site.Totals(x.Context(), frame, call.Step, func(q tune.Question) ([]float64, error) {
		terms := h.tuningTerms().Over(q.Map.Ranges(cells, call.Range))
		terms.Space = knn.Space{Metric: call.Space.Metric}
		terms.K = q.K
		return hidden.Jointly(x, terms, frame.Codes(), q.Most, q.Rows, q.Queries)
	})
	if err == nil && call.Step.Kind == tune.Finish && run.site.Gain != nil {
		s.keepGain(page.Site{Name: s.Site(), Gain: run.site.Gain}, h.hashText())
	}
	return totals, err
}
