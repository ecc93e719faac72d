package ecdh

import (
	"bytes"
	stdecdh "crypto/ecdh"
	"encoding/hex"
	"errors"
	"fmt"
	"testing"

	"github.com/cloudflare/circl/dh/x25519"
)

func unhex(s string) [32]byte { return [32]byte(must(hex.DecodeString(s))) }

func keyFrom(secret string) *PrivateKey {
	k := &PrivateKey{secret: unhex(secret)}
	x25519.KeyGen(&k.public, &k.secret)
	return k
}

func pair(ourContext, theirContext string) (ours, theirs *Channel) {
	a := GenerateKey()
	b := GenerateKey()
	return must(a.Agree(b.Public(), Initiator, []byte(ourContext))), must(b.Agree(a.Public(), Responder, []byte(theirContext)))
}

func TestRFC7748(t *testing.T) {
	const (
		secretA = "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"
		publicA = "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"
		secretB = "5dab087e624a8a4b79e17f8b83800ee66f3bb1292618b6fd1c2f8b27ff88e0eb"
		publicB = "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f"
		shared  = "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742"
	)
	if keyFrom(secretA).Public() != unhex(publicA) || keyFrom(secretB).Public() != unhex(publicB) {
		t.Error("the public keys are not those of section 6.1")
	}
	for _, v := range []struct{ secret, theirs, want string }{
		{secretA, publicB, shared},
		{secretB, publicA, shared},
		{ // section 5.2
			"a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4",
			"e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c",
			"c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552",
		},
		{
			"4b66e9d4d1b4673c5ad22691957d6af5c11b6421e0ea01d42ca4169e7918ba0d",
			"e5210f12786811d3f4b7959d0538ae2c31dbe7106fc03c3efc4cd549c715a493",
			"95cbde9476e8907d7aade45cb4b873f88b595a68799fa152e6f8f7647aac7957",
		},
	} {
		k := keyFrom(v.secret)
		if got, _, err := k.exchange(unhex(v.theirs), Initiator, nil); err != nil || *got != unhex(v.want) {
			t.Errorf("shared secret = %x, %v; want %s", got, err, v.want)
		}
		must(k.Agree(unhex(v.theirs), Initiator, nil))
		if k.secret != (x25519.Key{}) {
			t.Error("the spent key was not wiped")
		}
	}
}

func TestLowOrderKeysAreRefused(t *testing.T) {
	for _, point := range []string{
		"0000000000000000000000000000000000000000000000000000000000000000",
		"0100000000000000000000000000000000000000000000000000000000000000",
		"e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800",
		"5f9c95bca3508c24b1d0b1559c83ef5b04445cc4581c8e86d8224eddd09f1157",
		"ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
		"edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
		"eeffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
		"0000000000000000000000000000000000000000000000000000000000000080",
	} {
		if _, err := GenerateKey().Agree(unhex(point), Initiator, nil); !errors.Is(err, ErrLowOrder) {
			t.Errorf("%s: got %v", point, err)
		}
	}
}

func TestOnlyTheNextMessageOpens(t *testing.T) {
	for name, wrong := range map[string]func(sent [][]byte, receiver *Channel) []byte{
		"altered":   func(sent [][]byte, _ *Channel) []byte { return append([]byte{^sent[1][0]}, sent[1][1:]...) },
		"truncated": func(sent [][]byte, _ *Channel) []byte { return sent[1][:len(sent[1])-1] },
		"replayed":  func(sent [][]byte, _ *Channel) []byte { return sent[0] },
		"reordered": func(sent [][]byte, _ *Channel) []byte { return sent[2] },
		"reflected": func(_ [][]byte, c *Channel) []byte { c.Seal(nil, nil); return c.Seal(nil, []byte("same")) },
	} {
		t.Run(name, func(t *testing.T) {
			sender, receiver := pair("", "")
			var sent [][]byte
			for range 3 {
				sent = append(sent, sender.Seal(nil, []byte("same")))
			}
			if got, err := receiver.Open(nil, sent[0]); string(got) != "same" {
				t.Fatalf("first message: %q, %v", got, err)
			}
			if _, err := receiver.Open(nil, wrong(sent, receiver)); !errors.Is(err, ErrOpen) {
				t.Errorf("got %v", err)
			}
			if _, err := receiver.Open(nil, sent[1]); !errors.Is(err, ErrOpen) {
				t.Errorf("the channel went on after a forgery: %v", err)
			}
		})
	}
}

func TestContextBindsTheChannel(t *testing.T) {
	ours, theirs := pair("one file", "another file")
	if _, err := theirs.Open(nil, ours.Seal(nil, nil)); !errors.Is(err, ErrOpen) {
		t.Errorf("got %v", err)
	}
}

func TestExport(t *testing.T) {
	ours, theirs := pair("", "")
	stranger, _ := pair("", "")
	seed := ours.Export([]byte("1"))
	if seed != theirs.Export([]byte("1")) {
		t.Error("the two ends disagree")
	}
	if seed == ours.Export([]byte("2")) || seed == stranger.Export([]byte("1")) {
		t.Error("a seed repeats")
	}
}

func TestOneKeySharesASecretWithEachPeer(t *testing.T) {
	a := GenerateKey()
	b := GenerateKey()
	c := GenerateKey()
	ab := must(a.Share(b.Public(), Initiator, []byte("terms")))
	ba := must(b.Share(a.Public(), Responder, []byte("terms")))
	if ab.Seed([]byte("1")) != ba.Seed([]byte("1")) {
		t.Error("the two ends have different seeds")
	}
	seeds := map[[32]byte]bool{
		ab.Seed([]byte("1")):       true,
		ab.Seed([]byte("2")):       true,
		ab.Stream([]byte("1")).key: true,
		must(a.Share(c.Public(), Initiator, []byte("terms"))).Seed([]byte("1")): true,
		must(a.Share(b.Public(), Initiator, []byte("other"))).Seed([]byte("1")): true,
	}
	if len(seeds) != 5 {
		t.Errorf("five derivations gave %d values", len(seeds))
	}

	sealed := ab.Stream([]byte("1")).Seal(nil, []byte("message"), []byte("header"))
	if opened, err := ba.Stream([]byte("1")).Open(nil, sealed, []byte("header")); err != nil || string(opened) != "message" {
		t.Errorf("opened %q, %v", opened, err)
	}
	if _, err := ba.Stream([]byte("1")).Open(nil, sealed, []byte("another")); !errors.Is(err, ErrOpen) {
		t.Errorf("under another header: %v", err)
	}
	if _, err := ba.Stream([]byte("2")).Open(nil, sealed, []byte("header")); !errors.Is(err, ErrOpen) {
		t.Errorf("under another context: %v", err)
	}
}

func TestBothEndsRekeyTogether(t *testing.T) {
	ours, theirs := pair("", "")
	ours.send.used = rekeyAfter - 100
	theirs.receive.used = rekeyAfter - 100
	before := ours.send.key
	for i := range 10 {
		message := bytes.Repeat([]byte{byte(i)}, 10)
		if got, err := theirs.Open(nil, ours.Seal(nil, message)); !bytes.Equal(got, message) {
			t.Fatalf("message %d: %v, %v", i, got, err)
		}
	}
	if ours.send.key == before {
		t.Error("the key did not change")
	}
}

// FuzzShare holds the agreement to the standard library's, which refuses the same low-order keys.
func FuzzShare(f *testing.F) {
	ours := GenerateKey()
	reference := must(stdecdh.X25519().NewPrivateKey(ours.secret[:]))
	good := GenerateKey().Public()
	f.Add(good[:])
	f.Add(make([]byte, 32))
	f.Fuzz(func(t *testing.T, sent []byte) {
		theirs, err := ParsePublicKey(sent)
		if err != nil {
			return
		}
		got, _, err := ours.exchange(theirs, Initiator, nil)
		want, wantErr := reference.ECDH(must(stdecdh.X25519().NewPublicKey(sent)))
		if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got[:], want) {
			t.Errorf("got %x, %v; want %x, %v", got, err, want, wantErr)
		}
	})
}

// FuzzOpen changes some bytes of a sealed message, which must open only if none has changed.
func FuzzOpen(f *testing.F) {
	secret := NewSecret(new([32]byte), nil)
	f.Add([]byte("message"), []byte("header"), []byte{}, uint8(0))
	f.Add([]byte("message"), []byte("header"), []byte{0, 1}, uint8(0))
	f.Add([]byte{}, []byte{}, []byte{}, uint8(1))
	f.Fuzz(func(t *testing.T, message, header, flips []byte, cut uint8) {
		sealed := secret.Stream(nil).Seal(nil, message, header)
		arrived := bytes.Clone(sealed[:max(0, len(sealed)-int(cut))])
		for i := range min(len(flips), len(arrived)) {
			arrived[i] ^= flips[i]
		}
		opened, err := secret.Stream(nil).Open(nil, arrived, header)
		if (err == nil) != bytes.Equal(arrived, sealed) || err == nil && !bytes.Equal(opened, message) {
			t.Errorf("opened %q, %v", opened, err)
		}
	})
}

func Example() {
	site := GenerateKey()
	master := GenerateKey()
	context := []byte("both identities and the federation file's hash")
	atSite, _ := site.Agree(master.Public(), Initiator, context)
	atMaster, _ := master.Agree(site.Public(), Responder, context)

	message, _ := atMaster.Open(nil, atSite.Seal(nil, []byte("(2.5, cotton)")))
	fmt.Println(string(message))
	// Output: (2.5, cotton)
}
