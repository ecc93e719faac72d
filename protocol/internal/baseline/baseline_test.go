package baseline

import (
	"bytes"
	"errors"
	"testing"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// FuzzRSA plays the same bytes as an offer, as a reply, as an encrypted answer and as a plain one.
func FuzzRSA(f *testing.F) {
	label := []byte("label")
	byRecord := &RSA{Bits: 1024, Record: 10}
	if err := byRecord.GenerateKeys(1); err != nil {
		f.Fatal(err)
	}
	wrapping := &RSA{Bits: byRecord.Bits, keys: byRecord.keys}
	offer, finish := byRecord.Offer(0, label)
	_, unwrap := wrapping.Offer(0, label)
	_, atSlave, replyErr := byRecord.Reply(offer, label)
	atHub, finishErr := finish(nil)
	wrapped, _, wrapErr := wrapping.Reply(offer, label)
	if err := errors.Join(replyErr, finishErr, wrapErr); err != nil {
		f.Fatal(err)
	}
	f.Add(offer)
	f.Add(wrapped)
	f.Add([]byte("two records, and a rest"))

	f.Fuzz(func(t *testing.T, played []byte) {
		played = played[:min(len(played), 300)]
		if reply, _, err := wrapping.Reply(played, label); err == nil && len(reply) != wrapping.Bits/8 {
			t.Errorf("a secret was wrapped in %d bytes", len(reply))
		}
		if _, err := unwrap(played); err != nil && !errors.Is(err, exchange.ErrMalformed) {
			t.Errorf("a reply gave %v", err)
		}
		if _, err := atHub.Answer(t.Context(), played, label); err != nil && !errors.Is(err, exchange.ErrMalformed) {
			t.Errorf("an answer gave %v", err)
		}

		sealed, err := atSlave.Answer(t.Context(), played, label)
		if err != nil {
			t.Fatal(err)
		}
		if opened, err := atHub.Answer(t.Context(), sealed, label); err != nil || !bytes.Equal(opened, played) {
			t.Errorf("%x came back as %x, %v", played, opened, err)
		}
	})
}
