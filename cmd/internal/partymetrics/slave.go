package partymetrics

import (
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/metrics"
	"github.com/hushknn/hushknn/protocol"
)

// ServeSlave serves a slave's /metrics, /healthz and /readyz in the background, until the result is closed. Only
// /metrics needs the gate's token.
func ServeSlave(gate *access.Gate, slave *protocol.Slave, log zerolog.Logger) io.Closer {
	connected := metrics.Gauge("hushknn_connected", "1 if the slave has a link to the master.", func() float64 {
		return metrics.Bit(slave.Connected())
	})
	searching := metrics.Counter("hushknn_search_seconds_total", "Time spent searching rows.", func() float64 {
		return slave.Stats().Search.Seconds()
	})
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics.Handler(append(Totals(slave.Stats), connected, searching)...))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !slave.Connected() {
			http.Error(w, "not connected to the master", http.StatusServiceUnavailable)
		}
	})
	const timeout = 10 * time.Second
	server := &http.Server{
		Handler:        gate.Guard(mux, "/healthz", "/readyz"),
		ReadTimeout:    timeout,
		WriteTimeout:   timeout,
		MaxHeaderBytes: 16 << 10,
		ErrorLog:       slog.NewLogLogger(zerolog.NewSlogHandler(log), slog.LevelWarn),
	}
	go gate.Serve(server) //nolint:errcheck // it ends when it is closed
	return server
}
