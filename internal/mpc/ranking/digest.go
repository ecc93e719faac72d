package ranking

import (
	"crypto/sha256"
	"crypto/sha3"
	"fmt"

	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// Digest hashes all that sites, rankers and openers must compute alike for a shape: the order of the gates, the layout of
// shares and outputs, and the masks. It does so by running each part on fixed bytes. It ignores s.Sites and s.Queries.
func (s Shape) Digest() []byte {
	s.Sites = 5 // so that the tree of merges has an odd level
	s.Queries = 9
	digest := sha256.New()
	noise := sha3.NewSHAKE128()
	draw := func(n int) []byte {
		b := make([]byte, n)
		_, _ = noise.Read(b) // it cannot fail
		return b
	}

	keys := make([]uint64, s.Queries*s.K)
	for i := range keys {
		keys[i] = uint64(i+1) * 0x9e3779b97f4a7c15
	}
	dealt := sharing.DealFrom(noise, s.slice(keys, keys))
	var outputs [3][]byte
	for ranker := range outputs {
		var shares [][]byte
		for range s.Sites {
			shares = append(shares, draw(len(dealt[ranker])))
		}
		digest.Write(dealt[ranker])
		ring := ringFunc(func(out []byte) ([]byte, error) {
			digest.Write(out)
			return draw(len(out)), nil
		})
		seeds := Seeds{Prev: [32]byte(draw(32)), Next: [32]byte(draw(32))}
		outputs[ranker], _ = Rank(s, ranker, seeds, ring, shares) // its messages have the right sizes, so it cannot fail
		digest.Write(outputs[ranker])
	}
	opened, _ := sharing.Combine(outputs, len(outputs[0]))
	enough, values := s.unslice(opened)
	fmt.Fprint(digest, enough, values)
	return digest.Sum(nil)
}

type ringFunc func(out []byte) ([]byte, error)

func (f ringFunc) Exchange(out []byte) ([]byte, error) { return f(out) }
