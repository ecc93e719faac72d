package mesh

import (
	"fmt"
	"slices"
	"time"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

// cardText returns what a slave signs, which ties its card to this agreement and this run of the hub.
func (n *node) cardText(publicKey []byte) []byte {
	return fmt.Appendf(nil, "hushknn card %x %x %x", n.agreed, n.session, publicKey)
}

// newCard makes the card of one link.
func (n *node) newCard() (*ecdh.PrivateKey, *wire.Card, error) {
	defer n.Meter.Agreed(time.Now())
	key := ecdh.GenerateKey()
	public := key.Public()
	signature, err := n.Key.Sign(n.cardText(public[:]))
	return key, &wire.Card{PublicKey: public[:], Signature: signature}, err
}

// checkCard refuses a card that the slave did not sign.
func (n *node) checkCard(slave exchange.Party, card *wire.Card) error {
	identity, err := n.Members.ID(slave).ExtractPublicKey()
	if err != nil {
		return err
	}
	signed, _ := identity.Verify(n.cardText(card.GetPublicKey()), card.GetSignature())
	if !signed || len(card.GetPublicKey()) != len(ecdh.PublicKey{}) {
		return fmt.Errorf("%w: a card is not signed by its slave", exchange.ErrMalformed)
	}
	return nil
}

// agreeWith returns the keys between this slave and the holder of a card.
func (n *node) agreeWith(ours *ecdh.PrivateKey, slave exchange.Party, card *wire.Card) (Keys, error) {
	defer n.Meter.Agreed(time.Now())
	if err := n.checkCard(slave, card); err != nil {
		return Keys{}, exchange.Blame(exchange.Hub, err) // which checks the cards that it passes on
	}
	pair := []byte{byte(min(n.self, slave)), byte(max(n.self, slave))}
	keys, err := share(ours, card.GetPublicKey(), ecdh.Role(n.self < slave), slices.Concat(n.agreed[:], pair))
	if err != nil {
		return Keys{}, exchange.Blame(slave, fmt.Errorf("%w: %w", exchange.ErrMalformed, err))
	}
	return keys, nil
}
