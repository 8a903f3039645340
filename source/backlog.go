package source

import (
	"context"
	"time"
)

// Measurer is a Source that can say how much of its log lies past a position.
type Measurer interface {
	// Backlog changes nothing and is cheap. It may be asked every few seconds.
	Backlog(ctx context.Context, after Position) (Backlog, error)
}

// Backlog is the part of a server's log that is yet to be published.
type Backlog struct {
	Bytes int64
	// Retention is how long the server keeps its log, whoever has read it. It is 0 for no such limit.
	Retention time.Duration
}
