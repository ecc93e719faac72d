package offheap

import (
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPoolHoldsLittleMoreThanItLentAndThenNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		var pool Pool
		var lent []Block
		for range 3000 {
			if at := random.IntN(20); at < len(lent) {
				if block := lent[at]; block[0] != block[len(block)-1] {
					t.Fatal("a block was lent twice")
				}
				pool.Put(lent[at])
				lent = slices.Delete(lent, at, at+1)
				continue
			}
			size := 1 + random.IntN(1<<random.IntN(21))
			block := pool.Get(size)
			if len(block) < size || len(block) > size+size/4 || pool.held > pool.mostLent+pool.mostLent/8 {
				t.Fatalf("asked for %d bytes and got %d, with %d held and at most %d lent", size, len(block), pool.held, pool.mostLent)
			}
			block[0] = byte(random.Uint32())
			block[len(block)-1] = block[0]
			lent = append(lent, block)
		}
		for _, block := range lent {
			pool.Put(block)
		}
		time.Sleep(idleFor)
		synctest.Wait()
		if pool.held != 0 {
			t.Errorf("an idle pool holds %d bytes", pool.held)
		}
	})
}
