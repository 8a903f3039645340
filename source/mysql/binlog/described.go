package binlog

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
)

// catalogMark has a place in the log that is later than every reading of a definition so far.
type catalogMark struct {
	// moving keeps the heads in their order.
	moving sync.Mutex
	head   atomic.Pointer[position]
}

// NoteDescribed is called once a definition has been read. If the head cannot be told, the
// definition is taken to be of any later time, which only costs copies.
func (l *Log) NoteDescribed(ctx context.Context) {
	l.described.moving.Lock()
	defer l.described.moving.Unlock()
	head, _ := l.head(ctx)
	l.described.head.Store(head)
}

func (m *catalogMark) place() place {
	if head := m.head.Load(); head != nil {
		return head.place
	}
	return place{number: math.MaxUint64}
}
