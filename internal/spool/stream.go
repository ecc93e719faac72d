package spool

import "io"

// Copy sets a whole stream aside. Each call of replay returns a reader of it from the start.
func (s *Spool) Copy(r io.Reader) (replay func() io.Reader, err error) {
	var pieces []Piece
	for {
		data, err := io.ReadAll(io.LimitReader(r, 1<<20))
		if err != nil {
			return nil, err
		}
		if len(data) == 0 {
			return func() io.Reader { return &reader{spool: s, pieces: pieces} }, nil
		}
		piece, err := s.Add(data)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, piece)
	}
}

type reader struct {
	spool   *Spool
	pieces  []Piece
	current []byte
}

func (r *reader) Read(p []byte) (n int, err error) {
	if len(r.current) == 0 {
		if len(r.pieces) == 0 {
			return 0, io.EOF
		}
		r.current, err = r.spool.Get(r.pieces[0])
		if err != nil {
			return 0, err
		}
		r.pieces = r.pieces[1:]
	}
	n = copy(p, r.current)
	r.current = r.current[n:]
	return n, nil
}
