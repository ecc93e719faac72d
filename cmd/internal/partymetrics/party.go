// Package partymetrics gives the metrics of a federation's parties. A slave's --metrics counts what it has answered for all
// askers. A gateway's /metrics, at the master or at a site's --http, count what that asker has asked.
package partymetrics

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hushknn/hushknn/cmd/internal/metrics"
	"github.com/hushknn/hushknn/protocol"
)

// Totals returns a party's counts of its work.
func Totals(stats func() protocol.Stats) []prometheus.Collector {
	return []prometheus.Collector{
		metrics.Counter("hushknn_batches_total", "Batches answered.", func() int64 { return stats().Batches }),
		metrics.Counter("hushknn_queries_total", "Queries answered.", func() int64 { return stats().Queries }),
		metrics.Counter("hushknn_batch_failures_total", "Batches refused or failed, retries included.", func() int64 { return stats().Failures }),
		metrics.Counter("hushknn_links_total", "Handshakes completed with other parties.", func() int64 { return stats().Links }),
		metrics.Counter("hushknn_sent_bytes_total", "Bytes of messages sent to other parties.", func() int64 { return stats().BytesSent }),
	}
}

// Sites returns metrics that say which sites an asker has, and what their budgets have left for it.
func Sites(status func() protocol.Status) prometheus.Collector {
	ready := prometheus.NewDesc("hushknn_ready", "1 if a query would be answered, budget included.", nil, nil)
	left := prometheus.NewDesc("hushknn_budget_left", "The most queries that could be paid for now; +Inf without a budget.", nil, nil)
	siteLeft := prometheus.NewDesc("hushknn_site_budget_left", "The queries that a site would still answer today; +Inf without a budget.",
		[]string{"site"}, nil)
	connected := prometheus.NewDesc("hushknn_site_connected", "1 if all of a site's slaves are connected.", []string{"site"}, nil)
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		now := status()
		out <- prometheus.MustNewConstMetric(ready, prometheus.GaugeValue, metrics.Bit(now.Ready))
		out <- prometheus.MustNewConstMetric(left, prometheus.GaugeValue, budget(now.Left))
		for _, site := range now.Sites {
			out <- prometheus.MustNewConstMetric(siteLeft, prometheus.GaugeValue, budget(site.Left), site.Name)
			out <- prometheus.MustNewConstMetric(connected, prometheus.GaugeValue, metrics.Bit(site.Connected), site.Name)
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
