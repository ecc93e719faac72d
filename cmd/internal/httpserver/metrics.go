package httpserver

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// requestMetrics count and time the requests of the routes that are counted.
type requestMetrics struct {
	requests *prometheus.CounterVec
	seconds  prometheus.Histogram
}

func newRequestMetrics() requestMetrics {
	return requestMetrics{
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "hushknn_http_requests_total",
			Help: "Requests about rows, by outcome: ok, an error's code, or abandoned by the client.",
		}, []string{"code"}),
		seconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "hushknn_http_request_seconds",
			Help:    "How long requests about rows took.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 2, 18),
		}),
	}
}

func (m requestMetrics) record(f *Failure, took time.Duration) {
	code := "ok"
	if f != nil {
		code = f.Code
	}
	m.requests.WithLabelValues(code).Inc()
	m.seconds.Observe(took.Seconds())
}
