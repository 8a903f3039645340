package testbed

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// steadyPorts is the set of ports that steadyAddress has tried.
var steadyPorts sync.Map

// steadyAddress is a free loopback address below the range from which the system hands out
// ports, so that no connection takes it while its daemon is down.
func steadyAddress() (string, error) {
	const first, count, attempts = 20_000, 12_000, 100
	for range attempts {
		port := first + rand.IntN(count)
		if _, tried := steadyPorts.LoadOrStore(port, nil); tried {
			continue
		}
		if listener, err := net.Listen("tcp", fmt.Sprint(loopback, ":", port)); err == nil {
			return listener.Addr().String(), listener.Close()
		}
	}
	return "", fmt.Errorf("found no free port in %d attempts", attempts)
}
