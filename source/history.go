package source

import (
	"context"
	"fmt"
)

// ErrReplaced says that another server now answers at the address. A Source never mixes two, so
// its caller opens a new one and goes on from the last checkpoint, as after a restart.
var ErrReplaced = fmt.Errorf("%w: another server has taken its place", ErrUnavailable)

// ErrUnrelated is an ErrPositionLost from a server that shows no common past with the position's.
var ErrUnrelated = fmt.Errorf("%w: this is another server", ErrPositionLost)

// Historian is a Source that can tell whether it continues what a checkpoint recorded, which may
// have been on another server or before a restore.
type Historian interface {
	// Furthest returns the last result of Head, or nil. It covers all that finished reads saw.
	Furthest() Position
	// Holds returns ErrPositionLost, with the reason, unless the server has every transaction up to
	// a position that was recorded with an Identity. Its log may no longer have them.
	Holds(ctx context.Context, identity string, position Position) error
}
