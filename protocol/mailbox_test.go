package protocol

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hushknn/hushknn/protocol/internal/wire"
)

func TestEarlyLettersAreBoundedForEachLink(t *testing.T) {
	var m mailbox
	noisy, honest := &link{peer: "noisy"}, &link{peer: "honest"}
	send := func(l *link, batch uint64, payload []byte) error {
		return m.deliver(l.peer, letter{&wire.Message{Batch: batch, Payload: payload}, l})
	}
	for i := range uint64(maxEarlyLetters) {
		check(t, send(noisy, 1e9+i, nil))
	}
	wantError(t, send(noisy, 2e9, nil), ErrMalformed)
	m.forget(noisy)

	large := make([]byte, maxEarlyBytes/64)
	for range 63 {
		check(t, send(noisy, 1e9, large))
	}
	wantError(t, send(noisy, 1e9, large), ErrMalformed)

	check(t, send(honest, 1, []byte("skipped")))
	check(t, send(honest, 2, []byte("kept")))
	must(m.open(t.Context(), 2))
	if got := <-m.letters(2, honest.peer, 0); string(got.Payload) != "kept" || m.early[honest].bytes != 0 {
		t.Errorf("got %q, with %d bytes still waiting", got.Payload, m.early[honest].bytes)
	}
}

func TestUnknownFieldsAreNotKept(t *testing.T) {
	var sent, got wire.Message
	sent.ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, 99, protowire.BytesType), make([]byte, 1000)))
	var frame bytes.Buffer
	must(wire.Write(&frame, wire.Plain{}, &sent))
	check(t, wire.Read(&frame, wire.Plain{}, wire.MaxMessage, &got))
	if kept := len(got.ProtoReflect().GetUnknown()); kept > 0 {
		t.Errorf("kept %d bytes", kept)
	}
}
