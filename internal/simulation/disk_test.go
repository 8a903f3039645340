package simulation

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// inode is a file or a folder, with what a power cut may take from it. A file may lose any
// tail that is not synced, and a folder its latest changes, whatever becomes of other folders.
type inode struct {
	data        []byte
	syncedBytes int
	// spoilt says that an fsync has failed. As on Linux, later ones succeed and save nothing.
	spoilt bool

	// entries is nil for a file.
	entries  map[string]*inode
	unsynced []formerEntry
}

type formerEntry struct {
	name  string
	inode *inode
}

func newFolder() *inode { return &inode{entries: map[string]*inode{}} }

// set changes a folder's entry; nil removes it.
func (n *inode) set(name string, to *inode) {
	n.unsynced = append(n.unsynced, formerEntry{name, n.entries[name]})
	if n.entries[name] = to; to == nil {
		delete(n.entries, name)
	}
}

func (n *inode) sync() {
	if n.unsynced = nil; !n.spoilt {
		n.syncedBytes = len(n.data)
	}
}

// find returns nil for a path that is absent.
func (n *inode) find(path string) *inode {
	for name := range strings.SplitSeq(path, "/") {
		if n != nil && name != "" {
			n = n.entries[name]
		}
	}
	return n
}

func (n *inode) names() []string { return slices.Sorted(maps.Keys(n.entries)) }

// afterPowerCut returns a copy that has lost what rng chooses, or with none, all that it can.
func (n *inode) afterPowerCut(rng *rand.Rand) *inode {
	kept := func(unsynced int) int {
		if rng == nil || rng.IntN(2) == 0 {
			return 0
		}
		return rng.IntN(unsynced + 1)
	}
	if n.entries == nil {
		const sectorBytes = 512
		size := min(len(n.data), n.syncedBytes+sectorBytes*kept((len(n.data)-n.syncedBytes)/sectorBytes+1))
		return &inode{data: n.data[:size:size], syncedBytes: size}
	}
	left := &inode{entries: maps.Clone(n.entries)}
	for _, former := range slices.Backward(n.unsynced[kept(len(n.unsynced)):]) {
		left.set(former.name, former.inode)
	}
	left.sync()
	for _, name := range left.names() {
		left.entries[name] = left.entries[name].afterPowerCut(rng)
	}
	return left
}

// info describes an inode to package fs.
type info struct {
	name string
	*inode
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return int64(len(i.data)) }
func (i info) IsDir() bool        { return i.entries != nil }
func (i info) ModTime() time.Time { return epoch }
func (i info) Sys() any           { return nil }

func (i info) Mode() fs.FileMode {
	if i.IsDir() {
		return fs.ModeDir
	}
	return 0
}

// disk is the machine's one filesystem.
type disk struct {
	root *inode
	full bool
	// changed has the paths that were given or taken since the checker last looked.
	changed []string
}
