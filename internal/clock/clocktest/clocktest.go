// Package clocktest runs tests on simulated time.
package clocktest

import (
	"runtime"
	"testing"
	"testing/synctest"
)

// Simulate runs test in a synctest bubble. Pooled compressors hold channels, which must not
// outlive the bubble that made them, so it empties every sync.Pool afterwards.
func Simulate(t *testing.T, test func(*testing.T)) {
	t.Helper()
	defer func() {
		runtime.GC()
		runtime.GC() // the first collection only moves a pool's items to its victim cache
	}()
	synctest.Test(t, test)
}
