package interrupt

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

func TestAReaderPassesEverythingOn(t *testing.T) {
	content := bytes.Repeat([]byte("0123456"), 100)
	if err := iotest.TestReader(NewReader(t.Context(), bytes.NewReader(content)), content); err != nil {
		t.Error(err)
	}
}

func TestAReadThatWasGivenUpLeavesItsBufferAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		source, late := io.Pipe()
		go func() {
			synctest.Wait()
			cancel()
		}()
		buffer := []byte("mine")
		_, err := NewReader(ctx, source).Read(buffer)
		_, _ = late.Write([]byte("late"))
		if !errors.Is(err, context.Canceled) || string(buffer) != "mine" {
			t.Errorf("got %v, and the buffer holds %q", err, buffer)
		}
	})
}
