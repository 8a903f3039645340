package pipeline

import (
	"context"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
	"github.com/cdc-sinkd/cdc-sinkd/internal/mirror"
	"github.com/cdc-sinkd/cdc-sinkd/internal/server"
	"github.com/cdc-sinkd/cdc-sinkd/internal/status"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
)

// Status asks the pipeline's daemon, and without one reads the newest record.
func Status(ctx context.Context, cfg *config.Pipeline) (status.Report, error) {
	store, err := storage.OpenWarehouse(cfg.Sink.Warehouse)
	if err != nil {
		return status.Report{}, err
	}
	log, err := checkpoint.Open(ctx, store, cfg.Daemon.ID)
	if err != nil {
		return status.Report{}, err
	}
	state := log.State()
	if state.Number > 0 && cfg.Daemon.HTTPListen != "" {
		if live, err := server.FetchStatus(ctx, cfg.Daemon.HTTPListen); err == nil && live.UUID == state.UUID {
			return live, nil
		}
	}
	report, err := mirror.RecordedReport(cfg.Daemon.ID, state, time.Now())
	if err == nil && state.Number > 0 && sourceIsAt(ctx, cfg, state) {
		report.LagSeconds = new(0.0)
	}
	return report, err
}

// sourceIsAt reports whether the source can be reached and has logged nothing since the record.
func sourceIsAt(ctx context.Context, cfg *config.Pipeline, state checkpoint.State) bool {
	if cfg.Source.Type == "" { // the file was loaded without its secrets
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	src, err := inspectSource(ctx, cfg)
	if err != nil {
		return false
	}
	defer closeSource(src)
	recorded, err := src.ParsePosition(state.Position)
	if err != nil || src.Identity() != state.Source {
		return false
	}
	head, err := src.Head(ctx)
	return err == nil && recorded.Covers(head)
}
