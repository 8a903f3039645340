package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/commit/election"
	"github.com/cdc-sinkd/cdc-sinkd/internal/backfill"
	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
	"github.com/cdc-sinkd/cdc-sinkd/internal/metrics"
	"github.com/cdc-sinkd/cdc-sinkd/internal/mirror"
	"github.com/cdc-sinkd/cdc-sinkd/internal/schedule"
	"github.com/cdc-sinkd/cdc-sinkd/internal/server"
	"github.com/cdc-sinkd/cdc-sinkd/internal/status"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// ErrInterrupted says that a run with UntilCaughtUp was stopped before it had caught up.
var ErrInterrupted = mirror.ErrInterrupted

// RunOptions configures Run.
type RunOptions struct {
	UntilCaughtUp bool
	Logger        *slog.Logger
	// Started, if set, is called once with a function that is cheap and safe to poll.
	Started func(report func() status.Report)
}

// Run is the daemon. When ctx ends it takes a last checkpoint and returns.
func Run(ctx context.Context, cfg *config.Pipeline, options RunOptions) (status.Report, error) {
	d := &daemon{cfg: cfg, options: options, registry: prometheus.NewRegistry()}
	defer d.release()
	d.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	d.metrics = metrics.New(d.registry, options.Logger)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(shareOut(cfg).runtimeBytes)
	}

	m, leading, err := d.start(ctx)
	switch {
	case ctx.Err() != nil && options.UntilCaughtUp:
		return status.Report{}, ErrInterrupted
	case ctx.Err() != nil:
		return status.Report{}, nil
	case err != nil:
		return status.Report{}, err
	}
	if options.Started != nil {
		options.Started(m.Report)
	}
	err = m.Run(leading)
	return m.Report(), err
}

// daemon is the parts of one run.
type daemon struct {
	cfg      *config.Pipeline
	options  RunOptions
	registry *prometheus.Registry
	metrics  *metrics.Metrics
	source   source.Source
	store    *storage.Local
	// releases undoes the steps of start, last first.
	releases []func()
}

func (d *daemon) release() {
	for i := len(d.releases) - 1; i >= 0; i-- {
		d.releases[i]()
	}
}

func (d *daemon) start(ctx context.Context) (*mirror.Mirror, context.Context, error) {
	if err := d.inspect(ctx); err != nil {
		return nil, nil, err
	}
	leading, err := d.lead(ctx)
	if err != nil {
		return nil, nil, err
	}
	m, err := d.newMirror(ctx)
	if err != nil {
		return nil, nil, err
	}
	return m, leading, d.serve(m)
}

// inspect finds what is wrong before anything is written.
func (d *daemon) inspect(ctx context.Context) (err error) {
	var state checkpoint.State
	if d.store, state, err = inspectWarehouse(ctx, d.cfg); err != nil {
		return err
	}
	if d.source, err = openSource(ctx, d.cfg, d.options.Logger, d.metrics); err != nil {
		return err
	}
	d.releases = append(d.releases, func() { closeSource(d.source) })
	_, faults := inspectServer(ctx, d.cfg, d.source, state)
	return errors.Join(faults...)
}

// lockPath is the file in the warehouse that a running daemon keeps locked.
func lockPath(cfg *config.Pipeline) string {
	return path.Join(checkpoint.Folder(cfg.Daemon.ID), "lock")
}

// lead makes this the pipeline's one daemon. The context that it returns ends with that role.
func (d *daemon) lead(ctx context.Context) (context.Context, error) {
	daemon := d.cfg.Daemon
	unlock, err := d.store.Lock(lockPath(d.cfg))
	if errors.Is(err, storage.ErrLocked) {
		return nil, fmt.Errorf("another daemon is already running the pipeline %q on the warehouse %s; "+
			"stop it first, or give this pipeline another daemon.id", daemon.ID, d.store.Root())
	}
	if err != nil {
		return nil, fmt.Errorf("lock the pipeline: %w; make the warehouse writable for this user", err)
	}
	d.releases = append(d.releases, unlock)

	node, err := election.Start(election.Options{Dir: filepath.Join(daemon.StateDir, "raft"), NodeID: "local", Logger: d.options.Logger})
	if err != nil {
		return nil, err
	}
	d.releases = append(d.releases, func() { _ = node.Close() }) // its state is safe to lose
	// The node's lock on the state folder shows that no other daemon is using this one.
	if err := os.RemoveAll(scratchDir(d.cfg)); err != nil {
		return nil, fmt.Errorf("empty the scratch folder: %w; make daemon.state.dir writable for this user", err)
	}
	return node.Lead(ctx)
}

func (d *daemon) newMirror(ctx context.Context) (*mirror.Mirror, error) {
	// Read again, since another daemon may have written until we held the lock.
	log, err := checkpoint.Open(ctx, d.store, d.cfg.Daemon.ID)
	if err != nil {
		return nil, err
	}
	planner, err := newPlanner(d.cfg, d.source, d.store, cmp.Or(log.State().UUID, uuid.NewString()))
	if err != nil {
		return nil, err
	}
	daemon, shares, logger := d.cfg.Daemon, shareOut(d.cfg), d.options.Logger
	m := mirror.New(mirror.Options{
		Planner: planner, SourceAddress: sourceAddress(d.cfg.Source), Store: d.store, Clock: clock.System{}, Logger: logger, Metrics: d.metrics,
		Copier: backfill.NewCopier(backfill.Options{
			Source: d.source, Store: d.store, Clock: clock.System{}, Logger: logger,
			Scratch: storage.NewScratch(scratchDir(d.cfg)), StageFor: min(6*daemon.CheckpointInterval, 5*time.Minute),
			Readers: shares.readers, Mergers: shares.compactors, MemoryBytes: shares.copyBytes, RowsPerSecond: daemon.CopyRowsPerSecond,
		}),
		Flushes: schedule.NewPool(shares.flushers), Compactions: schedule.NewPool(shares.compactors),
		BufferBytes: shares.bufferBytes, CheckpointInterval: daemon.CheckpointInterval, UntilCaughtUp: d.options.UntilCaughtUp,
	}, log)
	d.metrics.ExportLag(m.LagSeconds)
	return m, nil
}

func (d *daemon) serve(m *mirror.Mirror) error {
	daemon, logger := d.cfg.Daemon, d.options.Logger
	if daemon.HTTPListen == "" {
		return nil
	}
	http, err := server.Start(server.Options{Listen: daemon.HTTPListen, Gatherer: d.registry, Status: m.Report, Ready: m.Ready, Logger: logger})
	switch {
	case err == nil:
		d.releases = append(d.releases, func() { _ = http.Close() }) // the run is over either way
		logger.Info("serving metrics and status", "address", http.Address())
	case daemon.HTTPListenIsDefault:
		// A second pipeline on a host should run without being told to pick a port.
		logger.Warn("running without metrics", "error", err)
		return nil
	}
	return err
}
