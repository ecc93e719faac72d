package mesh

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	circuit "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/pb"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

// Revision numbers the protocol. It rises in any release that changes a message or a digest, so that parties can tell
// which of them is behind.
const Revision = 2

// ErrBuildDiffers reports a peer that might compute differently.
var ErrBuildDiffers = errors.New("the programs differ")

// source describes the code that this program was built from.
var source = sync.OnceValues(func() (committed int64, modified bool) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return 0, false
	}
	for _, setting := range info.Settings {
		if at, err := time.Parse(time.RFC3339, setting.Value); setting.Key == "vcs.time" && err == nil {
			committed = at.Unix()
		}
		if setting.Key == "vcs.modified" {
			modified = setting.Value == "true"
		}
	}
	return committed, modified
})

func (a *Agreement) build() *wire.Build {
	committed, modified := source()
	return &wire.Build{Revision: Revision, Digest: a.Digest, Time: committed, Modified: modified}
}

// toUpgrade says which end of a link must change, when their builds differ: the one with the lower revision, or else changed
// source, or else older source, or else the slave. Both ends come to the same answer.
func toUpgrade(hub, slave *wire.Build, slaveName string) error {
	order := cmp.Compare(hub.GetRevision(), slave.GetRevision())
	if order == 0 && hub.GetModified() != slave.GetModified() {
		order = +1
		if hub.GetModified() {
			order = -1
		}
	}
	if order == 0 && hub.GetTime() != 0 && slave.GetTime() != 0 {
		order = cmp.Compare(hub.GetTime(), slave.GetTime())
	}
	behind := slaveName
	ahead := "the master"
	if order < 0 {
		behind, ahead = ahead, behind
	}
	return fmt.Errorf("%w, and might give wrong answers together; upgrade %s to the release that %s runs", ErrBuildDiffers, behind, ahead)
}

// compareHellos reports why the two ends of a link cannot work together.
func compareHellos(hub, slave *wire.Hello, slaveName string, atHub bool) error {
	// The terms of another revision may be spelt differently, and the digest depends on the terms.
	if hub.GetBuild().GetRevision() != slave.GetBuild().GetRevision() {
		return toUpgrade(hub.GetBuild(), slave.GetBuild(), slaveName)
	}
	here := Terms(slave.GetTerms())
	there := Terms(hub.GetTerms())
	if atHub {
		here, there = there, here
	}
	if err := here.compare(there); err != nil {
		return err
	}
	if !bytes.Equal(hub.GetBuild().GetDigest(), slave.GetBuild().GetDigest()) {
		return toUpgrade(hub.GetBuild(), slave.GetBuild(), slaveName)
	}
	return nil
}

// Revision 1 knows nothing of builds. It compares terms, and prints the names of those that differ in order, up to 40
// characters of each. So every hello has a term whose name tells it what to do.
const (
	upgradeTerm  = "a protocol revision: upgrade this party"
	upgradeValue = "newer"
)

// relayProtocol is libp2p's circuit relay, with which a slave of revision 1 makes a reservation before it says hello.
const relayProtocol = proto.ProtoIDv2Hop

// grantReservation lets such a slave go on to the handshake, where it is told to upgrade. Nothing is ever relayed for it.
func grantReservation(stream network.Stream) {
	expiry := uint64(time.Now().AddDate(1, 0, 0).Unix())
	_, err := protodelim.MarshalTo(stream, &circuit.HopMessage{
		Type:        circuit.HopMessage_STATUS.Enum(),
		Status:      circuit.Status_OK.Enum(),
		Reservation: &circuit.Reservation{Expire: &expiry},
	})
	if err == nil {
		linger(stream)
	}
}
