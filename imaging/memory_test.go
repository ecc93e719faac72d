package imaging

import (
	"context"
	"errors"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

func TestEveryFormatWaitsForItsPixels(t *testing.T) {
	files := testFiles(t)
	files["slice.dcm"] = slice(classCT)
	files["shrunk.jpg"] = must(os.ReadFile("testdata/scenes/1601x75.jpg"))
	e := must(NewExtractor(must(Fit(t.Context(), Settings{}, nil))))
	others := pixels.share(t.Context())
	if err := others.reserve(raster.MaxPixels - 100); err != nil {
		t.Fatal(err)
	}
	defer others.release()
	for name, data := range files {
		path := write(t, name, data)
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		err := e.FileContext(ctx, path, make([]float64, e.Width()))
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: error is %v, want a wait that runs out", name, err)
		}
	}
}

func TestSharesThatGrowDoNotBlockEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(10)
		start := time.Now()
		var group sync.WaitGroup
		for range 2 {
			group.Go(func() {
				s := b.share(t.Context())
				defer s.release()
				for _, n := range []int{5, 10} {
					if err := s.reserve(n); err != nil {
						t.Error(err)
					}
					time.Sleep(time.Second)
				}
			})
		}
		group.Wait()
		if took := time.Since(start); took != 3*time.Second {
			t.Errorf("took %v, want a second together and one each alone", took)
		}
	})
}
