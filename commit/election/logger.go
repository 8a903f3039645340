package election

import (
	"context"
	"log/slog"

	"github.com/hashicorp/go-hclog"
)

// newRaftLogger passes Raft's lines on at debug level, since even its warnings describe
// the normal start of a single node.
func newRaftLogger(logger *slog.Logger) hclog.Logger {
	if !logger.Enabled(context.Background(), slog.LevelDebug) {
		return hclog.NewNullLogger()
	}
	lines := slog.NewLogLogger(logger.Handler(), slog.LevelDebug).Writer()
	return hclog.New(&hclog.LoggerOptions{Name: "raft", Level: hclog.Debug, Output: lines, DisableTime: true})
}
