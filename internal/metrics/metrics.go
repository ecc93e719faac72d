// Package metrics shows a party's work to Prometheus. No metric holds a row, a
// query or an answer.
package metrics

import (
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
	registry.MustRegister(others...)

	counter := func(name, help string, value func() float64) {
		registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, value))
	}
	counter("hushknn_batches_total", "Batches answered.", func() float64 { return float64(stats().Batches) })
	counter("hushknn_queries_total", "Queries answered.", func() float64 { return float64(stats().Queries) })
	counter("hushknn_batch_failures_total", "Batches refused or failed.", func() float64 { return float64(stats().Failures) })
	counter("hushknn_links_total", "Handshakes completed with other parties.", func() float64 { return float64(stats().Links) })
	counter("hushknn_sent_bytes_total", "Bytes of messages sent to other parties.", func() float64 { return float64(stats().BytesSent) })
	counter("hushknn_search_seconds_total", "Time spent searching rows.", func() float64 { return stats().Search.Seconds() })

	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

// Gauge returns a metric whose value is read at each scrape.
func Gauge(name, help string, value func() float64) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
}

// Sites returns metrics that say which of a master's sites are connected.
func Sites(status func() protocol.Status) prometheus.Collector {
	ready := prometheus.NewDesc("hushknn_ready", "1 if enough sites are connected to answer.", nil, nil)
	connected := prometheus.NewDesc("hushknn_site_connected", "1 if all of a site's slaves are connected.", []string{"site"}, nil)
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		now := status()
		out <- prometheus.MustNewConstMetric(ready, prometheus.GaugeValue, bit(now.Ready))
		for _, site := range now.Sites {
			out <- prometheus.MustNewConstMetric(connected, prometheus.GaugeValue, bit(site.Connected), site.Name)
		}
	})
}

func bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
