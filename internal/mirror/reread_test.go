package mirror_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/clock/clocktest"
	"github.com/cdc-sinkd/cdc-sinkd/internal/tablestate"
)

// Rows that are read from the source are ahead of the stream, and then move with their values left out.
func TestRowsThatAreReadAgainEndExact(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			clocktest.Simulate(t, func(t *testing.T) {
				rng := rand.New(rand.NewPCG(seed, 4))
				r := newRig(t, nil, "a")
				r.bufferBytes <<= 8 * (seed % 2)
				for run := range int64(4) {
					_, stop := r.start(r.store)
					for step := range rng.Int64N(60) {
						r.source.commit(func(tx *transaction) {
							switch key := rng.Int64N(8); rng.IntN(6) {
							case 0:
								tx.delete("a", key)
							case 1, 2:
								tx.putUnlogged("a", key, 100*run+step)
							default:
								tx.move("a", key, rng.Int64N(8))
							}
						})
						if rng.IntN(20) == 0 {
							r.source.refuse(2)
						}
						time.Sleep(time.Duration(rng.IntN(50)) * time.Millisecond)
					}
					r.must(stop())
					if run%2 == 1 {
						r.expect(r.catchUp(), "a", tablestate.Streaming, 1)
						r.expectCurrent("a")
					}
				}
			})
		})
	}
}

func TestStopWhileTheSourceIsAwayCostsNoCopy(t *testing.T) {
	clocktest.Simulate(t, func(t *testing.T) {
		r := newRig(t, nil, "a")
		r.catchUp()
		_, stop := r.start(r.store)
		r.source.refuse(1000)
		r.source.commit(func(tx *transaction) { tx.putUnlogged("a", 1, 7) })
		time.Sleep(time.Minute)
		r.must(stop())

		r.source.refuse(0)
		r.expect(r.catchUp(), "a", tablestate.Streaming, 1)
		r.expectCurrent("a")
	})
}
