package source

import (
	"cmp"
	"time"
)

// Tenure is one daemon's turn at running a pipeline. The zero value takes nothing over.
type Tenure struct {
	// Pipeline is the pipeline's UUID, and Number the newest checkpoint when the turn began.
	// A source ends the connections that earlier turns of the same pipeline still hold.
	Pipeline string
	Number   int64
	// Patience is how long a stream keeps reconnecting before it fails with ErrUnavailable.
	Patience time.Duration
	// Silence, unless 0, is how long a server may show no sign of life before it counts as lost.
	Silence time.Duration
}

// GiveUpAfter is Patience, or its default.
func (t Tenure) GiveUpAfter() time.Duration { return cmp.Or(t.Patience, 10*time.Minute) }

// Bound shortens a wait for the server to Silence.
func (t Tenure) Bound(wait time.Duration) time.Duration { return min(wait, cmp.Or(t.Silence, wait)) }
