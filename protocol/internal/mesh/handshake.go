package mesh

import (
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

// linkProtocol names the libp2p stream. It is the same in every revision, so that any two releases can exchange hellos.
const linkProtocol = "/hushknn/1"

// maxHello bounds each message of the handshake.
const maxHello = 64 << 10

// greet is a slave's half of the hellos. It returns the hub's.
func (n *node) greet(stream io.ReadWriter, probe bool) (*wire.Hello, error) {
	ours := n.hello()
	ours.Probe = probe
	if err := n.write(stream, ours); err != nil {
		return nil, err
	}
	theirs := new(wire.Hello)
	if err := read(stream, theirs); err != nil {
		return nil, err
	}
	return theirs, compareHellos(theirs, ours, n.Members.Name(n.self), false)
}

// join ends a slave's half of the handshake, and returns the keys of its link.
func (n *node) join(stream io.Writer, offer []byte, card *wire.Card) (keys Keys, err error) {
	join := &wire.Join{Card: card}
	if n.Cipher != nil {
		start := time.Now()
		join.Reply, keys, err = n.Cipher.Reply(offer, n.linkLabel(n.self))
		n.Meter.Agreed(start)
		if err != nil {
			return Keys{}, fmt.Errorf("%w: %w", exchange.ErrMalformed, err)
		}
	}
	return keys, n.write(stream, join)
}

// An admission is the outcome of the hub's half of a handshake.
type admission struct {
	release string // set even if the slave is refused
	probe   bool   // if so, there are no keys and no card
	keys    Keys
	card    *wire.Card
}

// admit is the hub's half of the handshake.
func (n *node) admit(stream io.ReadWriter, slave exchange.Party) (admission, error) {
	theirs := new(wire.Hello)
	if err := read(stream, theirs); err != nil {
		return admission{}, err
	}
	ours := n.hello()
	ours.Session = []byte(n.session)
	refusal := compareHellos(ours, theirs, n.Members.Name(slave), true)
	if theirs.GetBuild() == nil { // revision 1, which is to see no difference but the one that matters
		ours.Terms = map[string]string{upgradeTerm: upgradeValue}
		maps.Copy(ours.Terms, theirs.GetTerms())
	}
	if refusal != nil || theirs.GetProbe() {
		_ = n.write(stream, ours) // a slave that misses it will try again
		linger(stream)
		return admission{release: releaseIn(theirs), probe: theirs.GetProbe()}, refusal
	}

	var finish func([]byte) (Keys, error)
	if n.Cipher != nil {
		start := time.Now()
		ours.Offer, finish = n.Cipher.Offer(n.Members.SiteOf(slave), n.linkLabel(slave))
		n.Meter.Agreed(start)
	}
	if err := n.write(stream, ours); err != nil {
		return admission{}, err
	}
	join := new(wire.Join)
	if err := read(stream, join); err != nil {
		return admission{}, err
	}

	admitted := admission{release: releaseIn(theirs)}
	if n.withCards {
		admitted.card = &wire.Card{PublicKey: join.GetCard().GetPublicKey(), Signature: join.GetCard().GetSignature()}
		if err := n.checkCard(slave, admitted.card); err != nil {
			return admission{}, err
		}
	}
	if finish == nil {
		return admitted, nil
	}
	defer n.Meter.Agreed(time.Now())
	var err error
	admitted.keys, err = finish(join.GetReply())
	return admitted, err
}

func (n *node) hello() *wire.Hello {
	terms := map[string]string{upgradeTerm: upgradeValue}
	maps.Copy(terms, n.Terms)
	return &wire.Hello{Terms: terms, Build: n.build(), Release: n.Release}
}

// releaseIn returns the version that a peer's message gives, made safe to print.
func releaseIn(message interface{ GetRelease() string }) string {
	return fmt.Sprintf("%.64s", oneLine(message.GetRelease()))
}

// linkLabel binds a link's keys to the agreement, the hub's run and the slave.
func (n *node) linkLabel(slave exchange.Party) []byte {
	return fmt.Appendf(nil, "hushknn link %x %x %d", n.agreed, n.session, slave)
}

// write sends a message of the handshake, after its length in four big-endian bytes.
func (n *node) write(w io.Writer, m proto.Message) error {
	length := binary.BigEndian.AppendUint32(nil, uint32(proto.Size(m)))
	framed, err := proto.MarshalOptions{}.MarshalAppend(length, m)
	if err != nil {
		return err
	}
	n.Meter.Sent(len(framed))
	_, err = w.Write(framed)
	return err
}

func read(r io.Reader, m proto.Message) error {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return err
	}
	if size > maxHello {
		return fmt.Errorf("%w: a hello of %d bytes", exchange.ErrMalformed, size)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return err
	}
	return decode(body, m)
}

func decode(body []byte, m proto.Message) error {
	options := proto.UnmarshalOptions{DiscardUnknown: true}
	if options.Unmarshal(body, m) != nil {
		return exchange.ErrMalformed
	}
	return nil
}

// linger waits for the peer to hang up, since a reset could overtake the last message to it.
func linger(r io.Reader) { _, _ = io.CopyN(io.Discard, r, maxHello) }
