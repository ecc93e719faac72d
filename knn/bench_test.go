package knn

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

var workloads = flag.String("workloads",
	"bytes:745:36:0:1:3 bytes:745:36:0:2000:3 decimals:50000:40:0:2000:3 "+
		"gauss:200000:256:0:1000:10 uniform:1000000:3:0:20000:5",
	"SHAPE:ROWS:NUMBERS:CATEGORIES:QUERIES:K[:METRIC] for each search to time")

func BenchmarkSearch(b *testing.B) {
	for _, workload := range strings.Fields(*workloads) {
		b.Run(workload, func(b *testing.B) {
			var name, metric string
			var count, numbers, categories, batch, k int
			var space Space
			fields := strings.ReplaceAll(workload+":euclidean", ":", " ")
			if _, err := fmt.Sscan(fields, &name, &count, &numbers, &categories, &batch, &k, &metric); err != nil {
				b.Fatal(err)
			}
			if err := space.Metric.UnmarshalText([]byte(metric)); err != nil {
				b.Fatal(err)
			}
			r := rand.New(rand.NewPCG(1, 2))
			rows := shapes[name].draw(r, 0, count, numbers, categories)
			queries := shapes[name].draw(r, count, max(batch, 100), numbers, categories)

			start := time.Now()
			x, err := NewIndex(rows, space)
			if err != nil {
				b.Fatal(err)
			}
			chosen := x.prepare()
			built := time.Since(start)

			b.ReportAllocs()
			fastest := time.Hour // a shared machine's mean is mostly noise
			for next := 0; b.Loop(); next = (next + 1) % (queries.Len() - batch + 1) {
				start := time.Now()
				if _, err := x.Search(queries.Slice(next, next+batch), k); err != nil {
					b.Fatal(err)
				}
				fastest = min(fastest, time.Since(start))
			}
			b.ReportMetric(float64(batch)/fastest.Seconds(), "queries/s-at-best")
			b.ReportMetric(built.Seconds()*1000, "ms-to-build"+strings.ReplaceAll(fmt.Sprintf("-%T", chosen.engine), "*", ""))
		})
	}
}

// BenchmarkScanner times one query over a block of rows that has no index.
func BenchmarkScanner(b *testing.B) {
	for _, name := range []string{"bytes", "gauss", "decimals"} {
		b.Run(name, func(b *testing.B) {
			r := rand.New(rand.NewPCG(1, 2))
			rows := shapes[name].draw(r, 0, 500, 128, 0)
			s, err := NewScanner(shapes[name].draw(r, 0, 1, 128, 0), Space{})
			if err != nil {
				b.Fatal(err)
			}
			found := s.Nearest(nil, 0, rows, 10, 1e300)
			limit := found[2].Distance
			b.SetBytes(int64(len(rows.values.bytes())))
			b.ReportAllocs()
			for b.Loop() {
				found = s.Nearest(found[:0], 0, rows, 10, limit)
			}
		})
	}
}
