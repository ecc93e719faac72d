package hidden

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/internal/mpc/search"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// In every batch, a slave with rows and each ranker go through these steps:
//
//  1. The slave sends its offer.
//  2. The ranker replies with a byte for each slab, which is 1 if it lacks that slab. If it lacks none, the reply is empty.
//  3. The slave sends those slabs. Once it has sent a window of them, it waits for an empty message before each further one.
//  4. The slave sends an empty message, to show that it waits for nothing more.

// window is how many slabs may be on their way to one ranker.
const window = 8

// Limits on what is dealt.
const (
	slabBytes = 1 << 20 // the most in a slab
	// maxHeldBytes is the most that a ranker holds of all the sites together: about two thousand million cells.
	maxHeldBytes = 8 << 30
	maxSlabs     = 1 << 16
)

// An offer lists the slabs that a slave serves, in the order of their rows.
type offer struct {
	offerHead
	slabs []uint32 // their numbers
}

type offerHead struct {
	// Run is random for each run of a slave under one federation file. With its number, it names a slab for good.
	Run [16]byte
	// Edition rises with each reload in a run.
	Edition uint32
	// SlabRows is how many rows each slab has, padding included.
	SlabRows uint32
}

func (o offer) rows() int { return len(o.slabs) * int(o.SlabRows) }

func (o offer) encode() []byte {
	message, _ := binary.Append(nil, binary.LittleEndian, o.offerHead) // neither has a type that could fail
	message, _ = binary.Append(message, binary.LittleEndian, o.slabs)
	return message
}

var errBadOffer = fmt.Errorf("%w: an offer of shares is not valid", exchange.ErrMalformed)

func decodeOffer(message []byte, shape *search.Shape) (offer, error) {
	var o offer
	read, err := binary.Decode(message, binary.LittleEndian, &o.offerHead)
	message = message[read:]
	if err != nil || len(message)%4 != 0 || len(message)/4 > maxSlabs {
		return offer{}, errBadOffer
	}
	o.slabs = make([]uint32, len(message)/4)
	_, _ = binary.Decode(message, binary.LittleEndian, o.slabs) // it has the right length
	distinct := slices.Compact(slices.Sorted(slices.Values(o.slabs)))
	validSize := o.SlabRows >= 1 && int(o.SlabRows) <= mostSlabRows(shape)
	if !validSize || len(distinct) != len(o.slabs) || shape.SlabSize(o.rows()) > 2*maxHeldBytes {
		return offer{}, errBadOffer
	}
	return o, nil
}

func mostSlabRows(shape *search.Shape) int { return slabBytes / shape.SlabSize(1) }
