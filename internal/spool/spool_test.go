package spool

import (
	"bytes"
	"fmt"
	"io"
	"testing"
)

func TestSpillIsEncrypted(t *testing.T) {
	var s Spool
	defer s.Close()
	data := func(i int) []byte { return bytes.Repeat(fmt.Appendf(nil, "piece %02d", i), 1<<17) }
	pieces := make([]Piece, 12)
	for i := range pieces {
		var err error
		pieces[i], err = s.Add(data(i))
		if err != nil {
			t.Fatal(err)
		}
	}
	for i, p := range pieces {
		if got, err := s.Get(p); err != nil || !bytes.Equal(got, data(i)) {
			t.Errorf("piece %d came back changed, %v", i, err)
		}
	}
	spilled, err := io.ReadAll(s.file)
	if err != nil || len(spilled) < 4<<20 || bytes.Contains(spilled, []byte("piece ")) {
		t.Errorf("the file's %d bytes are too few or in the clear, %v", len(spilled), err)
	}
}
