// Package metrics shows a party's work to Prometheus. No metric holds a row, a
// query or an answer.
package metrics

import (
	"math"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hushknn/hushknn/protocol"
)

// maxScrapes may run at once; more are refused.
const maxScrapes = 16

// Handler serves a party's totals, the Go runtime's and the process's metrics, and any others.
func Handler(stats func() protocol.Stats, others ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(
		counter("hushknn_batches_total", "Batches answered.", func() int64 { return stats().Batches }),
		counter("hushknn_queries_total", "Queries answered.", func() int64 { return stats().Queries }),
		counter("hushknn_batch_failures_total", "Batches refused or failed.", func() int64 { return stats().Failures }),
		counter("hushknn_links_total", "Handshakes completed with other parties.", func() int64 { return stats().Links }),
		counter("hushknn_sent_bytes_total", "Bytes of messages sent to other parties.", func() int64 { return stats().BytesSent }),
	)
	registry.MustRegister(others...)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

func counter[T int64 | float64](name, help string, value func() T) prometheus.Collector {
	return prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
}

// Gauge returns a metric whose value is read at each scrape.
func Gauge(name, help string, value func() float64) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
}

// Sites returns metrics that say which sites an asker has, and what their budgets have left for it.
func Sites(status func() protocol.Status) prometheus.Collector {
	ready := prometheus.NewDesc("hushknn_ready", "1 if a query would be answered, budget included.", nil, nil)
	left := prometheus.NewDesc("hushknn_budget_left", "The most queries that could be paid for now.", nil, nil)
	siteLeft := prometheus.NewDesc("hushknn_site_budget_left", "The queries that a site would still answer today.", []string{"site"}, nil)
	connected := prometheus.NewDesc("hushknn_site_connected", "1 if all of a site's slaves are connected.", []string{"site"}, nil)
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		now := status()
		out <- prometheus.MustNewConstMetric(ready, prometheus.GaugeValue, bit(now.Ready))
		out <- prometheus.MustNewConstMetric(left, prometheus.GaugeValue, budget(now.Left))
		for _, site := range now.Sites {
			out <- prometheus.MustNewConstMetric(siteLeft, prometheus.GaugeValue, budget(site.Left), site.Name)
			out <- prometheus.MustNewConstMetric(connected, prometheus.GaugeValue, bit(site.Connected), site.Name)
		}
	})
}

// budget gives no limit as infinity, so that an alert on a low budget stays quiet.
func budget(left int) float64 {
	if left == protocol.Unlimited {
		return math.Inf(1)
	}
	return float64(left)
}

func bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
