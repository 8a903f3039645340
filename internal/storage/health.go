package storage

import "sync"

// access is how much a call asks of a store. A full disk can still be read, and its files removed.
type access uint8

const (
	reading access = iota + 1
	naming
	writing
)

// health decides when a store's fault is over: once no call is being tried again, and one has
// succeeded that asks as much as those that failed.
type health struct {
	tell func(error)

	mu      sync.Mutex
	retries int
	// failed is 0 while the store works.
	failed access
}

func (h *health) addRetries(n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.retries += n
}

func (h *health) observe(kind access, err error) {
	if h.tell == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case isFault(err):
		h.failed = max(h.failed, kind)
		h.tell(err)
	case err == nil && h.failed != 0 && h.retries == 0 && kind >= h.failed:
		h.failed = 0
		h.tell(nil)
	}
}
