package httpapi

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// requestMetrics count and time the requests to classify.
type requestMetrics struct {
	requests *prometheus.CounterVec
	seconds  prometheus.Histogram
}

func newRequestMetrics() requestMetrics {
	return requestMetrics{
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "hushknn_http_requests_total",
			Help: "Requests to classify, by outcome: ok or an error's code.",
		}, []string{"code"}),
		seconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "hushknn_http_request_seconds",
			Help:    "How long requests to classify took.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 2, 18),
		}),
	}
}

func (m requestMetrics) record(err error, took time.Duration) {
	code := "ok"
	if err != nil {
		code = failureOf(err).code
	}
	m.requests.WithLabelValues(code).Inc()
	m.seconds.Observe(took.Seconds())
}
