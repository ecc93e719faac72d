package p2p

import (
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/control"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
	"github.com/libp2p/go-libp2p/x/rate"
	"github.com/multiformats/go-multiaddr"
	"github.com/rs/zerolog"
)

// MaxPeers is how many peers one host can serve, even from a single address.
const MaxPeers = 128

// A gate admits the listed peers.
type gate struct {
	peers []peer.ID
	log   zerolog.Logger
}

var _ connmgr.ConnectionGater = (*gate)(nil)

func newGate(peers []peer.ID, log zerolog.Logger) *gate {
	return &gate{peers: peers, log: log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute})}
}

func (g *gate) InterceptSecured(_ network.Direction, id peer.ID, conn network.ConnMultiaddrs) bool {
	listed := slices.Contains(g.peers, id)
	if !listed {
		g.log.Warn().Stringer("id", id).Stringer("from", conn.RemoteMultiaddr()).
			Msg("refused a peer that the federation file does not list")
	}
	return listed
}

func (g *gate) InterceptPeerDial(id peer.ID) bool                 { return slices.Contains(g.peers, id) }
func (*gate) InterceptAddrDial(peer.ID, multiaddr.Multiaddr) bool { return true }
func (*gate) InterceptAccept(network.ConnMultiaddrs) bool         { return true }
func (*gate) InterceptUpgraded(network.Conn) (bool, control.DisconnectReason) {
	return true, 0
}

// newLimits bounds what strangers can hold open. libp2p's defaults allow one
// address eight connections, but a whole federation may sit behind one proxy.
func newLimits() (network.ResourceManager, error) {
	const perAddress = 3 * MaxPeers // room for a dead connection and a probe beside each live one
	limits := rcmgr.PartialLimitConfig{
		Transient:   rcmgr.ResourceLimits{Conns: 4 * perAddress},
		PeerDefault: rcmgr.ResourceLimits{Conns: 16, Streams: 4 * MaxPeers},
	}
	return rcmgr.NewResourceManager(rcmgr.NewFixedLimiter(limits.Build(rcmgr.InfiniteLimits)),
		rcmgr.WithMetricsDisabled(),
		rcmgr.WithConnRateLimiters(&rate.Limiter{}),
		rcmgr.WithLimitPerSubnet(
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 32, ConnCount: perAddress}},
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 56, ConnCount: perAddress}}))
}
