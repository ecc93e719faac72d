// Package metrics shows a server's work to Prometheus. No metric holds a row, a
// query or an answer.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// maxScrapes may run at once; more are refused.
const maxScrapes = 16

// Handler serves the Go runtime's and the process's metrics, and any others.
func Handler(others ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(others...)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

// Counter returns a total that is read at each scrape.
func Counter[T int64 | float64](name, help string, value func() T) prometheus.Collector {
	return prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
}

// Gauge returns a metric whose value is read at each scrape.
func Gauge(name, help string, value func() float64) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
}

// Bit gives a condition as a gauge does.
func Bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
