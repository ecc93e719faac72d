package protocol

import (
	"crypto/rsa"

	"github.com/hushknn/hushknn/protocol/internal/wire"
)

// Under DMin and TopK each site sends its pairs straight to the master.

// pairsEach returns how many pairs a site sends for a query.
func (c *contract) pairsEach() int {
	if c.Protocol == DMin {
		return 1
	}
	return c.K
}

// sendPairs is a site's part.
func (b *batch) sendPairs(nearest *lists, key *rsa.PublicKey) (err error) {
	answer := &wire.Message{Kind: wire.Kind_KIND_ANSWER, Held: uint32(nearest.held())}
	if b.Protocol == DMin {
		nearest = nearest.majority()
	}
	answer.Payload = b.encodeLists(nearest)
	if b.Cipher.encryptsPairs() {
		if answer.Payload, err = b.encryptPairs(key, answer.Payload); err != nil {
			return err
		}
	}
	_, err = b.send(b.Master.ID, answer)
	return err
}

// collectPairs is the master's part.
func (b *batch) collectPairs(queries int, keys rsaKeys) ([]Answer, error) {
	var sites []*lists
	var rows int
	for _, lead := range b.leads() {
		answer, err := b.receive(lead, wire.Kind_KIND_ANSWER)
		if err != nil {
			return nil, err
		}
		pairs, err := b.openPairs(answer.Message, queries, keys[b.siteOf[lead]])
		if err != nil {
			return nil, b.blame(lead, err)
		}
		sites, rows = append(sites, pairs), rows+int(answer.Held)
	}
	if rows < b.K {
		return nil, ErrTooFewRows
	}

	answers := b.newAnswers(queries, sites)
	if b.Protocol == DMin {
		decideDMin(answers, sites)
	} else {
		b.decideTopK(answers, sites)
	}
	return answers, nil
}

func (b *batch) openPairs(answer *wire.Message, queries int, key *rsa.PrivateKey) (pairs *lists, err error) {
	payload := answer.GetPayload()
	if b.Cipher.encryptsPairs() {
		if payload, err = b.decryptPairs(key, payload); err != nil {
			return nil, err
		}
	}
	if pairs, err = b.decodeLists(payload, queries, b.pairsEach()); err != nil {
		return nil, err
	}
	if uint32(pairs.held()) != min(answer.GetHeld(), uint32(pairs.width)) {
		return nil, ErrMalformed
	}
	return pairs, nil
}
