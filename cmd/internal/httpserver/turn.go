package httpserver

import (
	"net/http"

	"github.com/hushknn/hushknn/cmd/internal/access"
)

// A Turn is a request whose body has arrived, with the memory in which to answer it.
type Turn struct {
	server     *Server
	w          http.ResponseWriter
	body, work *share
	endKeep    func() // ends access.Keep
}

// Admit reads a request's body and passes it to cost, which estimates the bytes that it will take to answer. It then
// waits until there is room for those. The caller must release the turn.
func (s *Server) Admit(w http.ResponseWriter, r *http.Request, cost func(body []byte) int) (*Turn, error) {
	body, held, err := s.receive(w, r)
	if err != nil {
		held.release()
		return nil, err
	}
	t := &Turn{server: s, w: w, body: held, endKeep: access.Keep(r)}
	inFlight := s.load.requests.Add(1)
	if inFlight > maxRequests && held == nil {
		t.Release()
		return nil, errOverloaded
	}
	bytes := cost(body)
	t.work, err = s.load.workPool(bytes).take(r.Context(), bytes)
	if err != nil {
		t.Release()
		return nil, err
	}
	return t, nil
}

// Shrink gives back all but so many bytes of the estimate.
func (t *Turn) Shrink(bytes int) { t.work.shrink(bytes) }

// Reply calls write, and cuts off a client that reads too slowly.
func (t *Turn) Reply(write func(http.ResponseWriter)) { t.server.reply(t.w, t.body, t.work, write) }

// Release gives back the turn's memory. Call it once.
func (t *Turn) Release() {
	t.work.release()
	t.endKeep()
	t.server.load.requests.Add(-1)
	t.body.release()
}
