package protocol

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
)

// standingJob names the batch in which a site tells an asker what it would answer. It is neither charged nor logged.
const standingJob = "standing"

// standingChannel is not the first, whose messages to the asker the baseline ciphers take for pairs.
const standingChannel = 1

// endless stands for no limit, and leaves room for arithmetic.
const endless = math.MaxInt64 / 4

// A standing is one slave's reply. Its fields travel in order, big-endian.
type standing struct {
	Left   int64 // of the asker's budget for today
	Rows   int64 // that the slave offers the rankers, padding included
	Broken bool  // whether it would answer nothing, because it cannot keep its records
}

func (s standing) encode() []byte {
	message, _ := binary.Append(nil, binary.BigEndian, s) // its type cannot fail
	return message
}

func parseStanding(message []byte) (standing, error) {
	var s standing
	_, err := binary.Decode(message, binary.BigEndian, &s)
	if err != nil || s.Left < 0 || s.Rows < 0 || s.Rows > math.MaxInt32 {
		return standing{}, ErrMalformed
	}
	return s, nil
}

func standingRoutes(_, to exchange.Party) bool { return to == exchange.Asker }

// tellStanding is a slave's part.
func (n *session) tellStanding(request mesh.Request, x exchange.Exchange) error {
	h := n.holding.Load()
	s := standing{Left: endless}
	if dealer, deals := h.holder.(scheme.Dealer); deals {
		s.Rows = int64(dealer.Offer().Rows)
	}
	if n.slave.ledger != nil {
		used, err := n.slave.ledger.Used(h.entryFor(request))
		s.Broken = err != nil
		if h.budget != Unlimited {
			s.Left = min(int64(max(0, h.budget-used)), endless)
		}
	}
	return x.Channel(standingChannel).Send(exchange.Asker, s.encode())
}

// askStanding returns a site's standing, which is that of its worst slave.
func (c *contract) askStanding(ctx context.Context, link *mesh.Asker, site int) (standing, error) {
	var all standing
	err := link.Run(ctx, mesh.Task{
		Job:   standingJob,
		Count: 1,
		Book:  mesh.Exactly(mesh.Only(site)),
		Part: func(x exchange.Exchange) error {
			all = standing{Left: endless}
			for _, slave := range c.schemeTerms.Sites[site].Slaves {
				message, err := x.Channel(standingChannel).Receive(slave)
				if err != nil {
					return err
				}
				s, err := parseStanding(message)
				if err != nil {
					return exchange.Blame(slave, err)
				}
				all = standing{Left: min(all.Left, s.Left), Rows: all.Rows + s.Rows, Broken: all.Broken || s.Broken}
			}
			return nil
		},
	})
	return all, err
}
