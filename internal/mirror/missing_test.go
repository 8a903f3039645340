package mirror_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/clock/clocktest"
	"github.com/cdc-sinkd/cdc-sinkd/internal/tablestate"
)

// A few hot keys make rows move again and again between a change and the read that fills it.
func TestOmittedValuesFollowTheirRows(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			clocktest.Simulate(t, func(t *testing.T) {
				rng := rand.New(rand.NewPCG(seed, 3))
				r := newRig(t, []map[string]string{nil, {"bucket": "5"}, {"write-only": "true"}}[seed%3], "a")
				r.bufferBytes <<= 8 * (seed % 2)
				hotKey := func() int64 { return rng.Int64N(12) * 17 }
				r.source.commit(func(tx *transaction) {
					for key := range int64(maxKey) {
						tx.put("a", key, 1000+key)
					}
				})
				for run := range 4 {
					_, stop := r.start(r.store)
					for step := range rng.Int64N(int64(30 + 20*run)) {
						r.source.commit(func(tx *transaction) {
							for range 1 + rng.IntN(4) {
								switch key := hotKey(); rng.IntN(8) {
								case 0:
									tx.put("a", key, step)
								case 1:
									tx.delete("a", key)
								case 2, 3:
									tx.move("a", key, key)
								default:
									tx.move("a", key, hotKey())
								}
							}
						})
						time.Sleep(time.Duration(rng.IntN(50)) * time.Millisecond)
					}
					r.must(stop())
				}
				r.expect(r.catchUp(), "a", tablestate.Streaming, 1)
				r.expectCurrent("a")
				r.expectExactSnapshots("a")
			})
		})
	}
}

func TestCopyEndsWhileRowsKeepMoving(t *testing.T) {
	clocktest.Simulate(t, func(t *testing.T) {
		r := newRig(t, nil, "a")
		r.bufferBytes = 1 << 20
		r.source.commit(func(tx *transaction) {
			for key := range int64(maxKey) {
				tx.put("a", key, 1000+key)
			}
			tx.delete("a", 0)
		})
		m, stop := r.start(r.store)
		// Each row in turn moves into the one free key.
		for step := range int64(600) {
			r.source.commit(func(tx *transaction) { tx.move("a", (step+1)%maxKey, step%maxKey) })
			time.Sleep(5 * time.Millisecond)
		}
		r.expect(m.Report(), "a", tablestate.Streaming, 1)
		r.must(stop())
		r.catchUp()
		r.expectCurrent("a")
		r.expectExactSnapshots("a")
	})
}
