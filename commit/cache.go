package commit

import (
	"container/list"
	"sync"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
)

// maxCacheBytes holds 1,000 tables of about 20 files each.
const maxCacheBytes = 32 << 20

// stateCache spares a commit from reading the manifests of the one before. It drops the tables
// that have gone longest without one.
type stateCache struct {
	mu        sync.Mutex
	freeBytes int
	// order has *cachedState values, oldest first.
	order   list.List
	byTable map[paimon.TableName]*list.Element
}

type cachedState struct {
	table paimon.TableName
	state *tableState
	bytes int
}

func newStateCache(bytes int) *stateCache {
	return &stateCache{freeBytes: bytes, byTable: map[paimon.TableName]*list.Element{}}
}

// take removes a table's state and returns it, or nil.
func (c *stateCache) take(table paimon.TableName) *tableState {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.remove(table)
}

// put takes over a state.
func (c *stateCache) put(table paimon.TableName, state *tableState) {
	cached := &cachedState{table, state, state.memoryBytes()}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(table)
	c.byTable[table] = c.order.PushBack(cached)
	c.freeBytes -= cached.bytes
	for c.freeBytes < 0 {
		c.remove(c.order.Front().Value.(*cachedState).table)
	}
}

func (c *stateCache) remove(table paimon.TableName) *tableState {
	element := c.byTable[table]
	if element == nil {
		return nil
	}
	cached := c.order.Remove(element).(*cachedState)
	delete(c.byTable, table)
	c.freeBytes += cached.bytes
	return cached.state
}

func (t *tableState) memoryBytes() int {
	const stateBytes, manifestBytes, entryBytes, nullCountBytes = 1024, 320, 640, 16
	size := stateBytes + manifestBytes*len(t.manifests)
	for _, entry := range t.files {
		size += entryBytes + len(entry.File.MinKey) + len(entry.File.MaxKey)
		for _, stats := range []*paimon.Stats{&entry.File.KeyStats, &entry.File.ValueStats} {
			size += len(stats.Min) + len(stats.Max) + nullCountBytes*len(stats.NullCounts)
		}
	}
	return size
}
