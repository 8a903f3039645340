package daemon

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/cdc-sinkd/cdc-sinkd/commit/election"
	"github.com/cdc-sinkd/cdc-sinkd/internal/backfill"
	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
	"github.com/cdc-sinkd/cdc-sinkd/internal/metrics"
	"github.com/cdc-sinkd/cdc-sinkd/internal/mirror"
	"github.com/cdc-sinkd/cdc-sinkd/internal/pipeline"
	"github.com/cdc-sinkd/cdc-sinkd/internal/server"
	"github.com/cdc-sinkd/cdc-sinkd/internal/status"
	"github.com/cdc-sinkd/cdc-sinkd/internal/warehouse"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// ErrInterrupted says that a run with UntilCaughtUp was stopped before it had caught up.
var ErrInterrupted = mirror.ErrInterrupted

// RunOptions configures Run.
type RunOptions struct {
	// File is the pipeline file's path, as messages are to give it.
	File string
	// UntilCaughtUp also makes a node of a cluster run alone.
	UntilCaughtUp bool
	Logger        *slog.Logger
	// Started, if set, is called once with a function that is cheap and safe to poll.
	Started func(report func() status.Report)
	// Load reads the pipeline file again, whenever Reloads receives.
	Load    func() (*config.Pipeline, error)
	Reloads <-chan os.Signal
}

// Run is the daemon. When ctx ends it takes a last checkpoint, hands over, and returns.
func Run(ctx context.Context, cfg *config.Pipeline, options RunOptions) (status.Report, error) {
	d := &daemon{throttle: backfill.NewThrottle(), options: options, logger: options.Logger, registry: prometheus.NewRegistry(), reloaded: make(chan struct{}, 1)}
	defer d.release()
	d.useSettings(cfg)
	if !options.UntilCaughtUp {
		d.cluster = cfg.Daemon.Cluster
	}
	d.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	d.metrics = metrics.New(d.registry, d.logger)
	d.metrics.ExportLag(d.lagSeconds)
	d.metrics.ExportLeader(d.leads)
	d.metrics.ExportMemoryBudget(func() int64 { return d.cfg.Load().Daemon.MemoryBytes })

	err := d.start(ctx, cfg)
	switch {
	case ctx.Err() != nil:
		return status.Report{}, d.interrupted()
	case err != nil:
		return status.Report{}, err
	}
	if options.Started != nil {
		options.Started(d.view.runningReport)
	}
	watching, stopWatching := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { d.followReloads(watching) })
	defer watcher.Wait()
	defer stopWatching()
	return d.supervise(ctx)
}

// daemon is what lasts for the whole process. The source and the stages last for one term.
type daemon struct {
	options  RunOptions
	logger   *slog.Logger
	registry *prometheus.Registry
	metrics  *metrics.Metrics
	lake     *warehouse.Warehouse
	view     view
	// lockedAlone says that this process holds the lock in the warehouse, and shares it with no other.
	lockedAlone bool
	// seat is set instead where the warehouse has no locks.
	seat string

	// cfg is for the next term, and reloaded says that it is newer than the running one's.
	cfg      atomic.Pointer[config.Pipeline]
	reloaded chan struct{}
	// throttle outlasts the terms, so that its limits change without ending one.
	throttle *backfill.Throttle

	// cluster and peers are nil for a single node, and node until it has joined the election.
	cluster *config.Cluster
	peers   *election.Peers
	node    atomic.Pointer[election.Node]

	// releases undoes the steps of start, last first.
	releases []func()
}

func (d *daemon) release() {
	for i := len(d.releases) - 1; i >= 0; i-- {
		d.releases[i]()
	}
}

// interrupted is the result of a run that was stopped outside a term.
func (d *daemon) interrupted() error {
	if d.options.UntilCaughtUp {
		return ErrInterrupted
	}
	return nil
}

func (d *daemon) start(ctx context.Context, cfg *config.Pipeline) (err error) {
	raftDir := filepath.Join(cfg.Daemon.StateDir, "raft")
	// A store that has never been reached may be a fault of the file.
	_, err = os.Stat(raftDir)
	wasReached := err == nil
	patiently := func(step func() error) error {
		if !wasReached || d.options.UntilCaughtUp {
			return step()
		}
		return d.outlastStoreOutage(ctx, step)
	}
	if err = patiently(func() (err error) {
		d.lake, err = warehouse.Open(ctx, cfg.Sink.Warehouse, warehouse.Options{OnRequest: d.metrics.StoreRequests()})
		return err
	}); err != nil {
		return err
	}
	d.releases = append(d.releases, d.lake.Close)
	if err = patiently(func() error { return d.inspect(ctx, cfg) }); err != nil {
		return err
	}
	wasReached = true
	if !d.lake.IsExclusive() {
		d.logger.Warn(pipeline.NotExclusive + "; " + pipeline.SafeWithoutExclusion)
	}
	if d.cluster == nil {
		if err = patiently(func() error { return d.lockAlone(ctx, cfg) }); err == nil {
			err = d.serve(ctx, cfg.Daemon)
		}
	} else {
		if d.peers, err = election.NewPeers(cfg.Daemon.ID, d.cluster); err == nil {
			err = d.serve(ctx, cfg.Daemon)
		}
		if err == nil {
			err = patiently(func() error { return d.lockTogether(ctx, cfg) })
		}
	}
	if err != nil {
		return err
	}
	node, err := election.Start(election.Options{
		Dir: raftDir, Peers: d.peers, Logger: d.logger,
		Report: func(ctx context.Context) any { return d.ownReport(ctx) },
	})
	if err != nil {
		return err
	}
	d.node.Store(node)
	d.releases = append(d.releases, func() { _ = node.Close() }) // its state is safe to lose
	if d.cluster != nil {
		d.logger.Info("joined the cluster", "node", d.cluster.Node, "listen", d.cluster.Listen, "nodes", len(d.cluster.Peers))
	}
	return nil
}

// inspect finds what is wrong with a pipeline file before anything is written. A source that is
// away is no fault of the file if the pipeline has reached it before.
func (d *daemon) inspect(ctx context.Context, cfg *config.Pipeline) error {
	state, err := pipeline.InspectWarehouse(ctx, cfg, d.lake)
	if err != nil {
		return err
	}
	d.view.noteCurrentAt(state.CurrentAt)
	src, err := pipeline.OpenSource(ctx, cfg)
	if err == nil {
		defer pipeline.CloseSource(src)
		_, faults := pipeline.InspectServer(ctx, cfg, d.lake, src, state)
		// Only copies need the copy host, and they check it again. A restart after its promotion must not stop the stream.
		isReload := d.node.Load() != nil
		if err := pipeline.CheckCopyHost(ctx, src); state.Number == 0 || isReload && !errors.Is(err, source.ErrUnavailable) {
			faults = append(faults, err)
		} else if err != nil {
			d.logger.Warn("going on without daemon.copy.host, so no table can be copied", "error", err)
		}
		err = errors.Join(faults...)
	}
	// The nodes of a cluster may each have their own way to the source.
	isKnown := state.Address == pipeline.SourceAddress(cfg.Source) || d.cluster != nil && state.Number > 0 && d.node.Load() == nil
	if errors.Is(err, source.ErrUnavailable) && isKnown && !d.options.UntilCaughtUp {
		d.logger.Warn("going on without the source", "error", err)
		return nil
	}
	return err
}

func (d *daemon) serve(ctx context.Context, settings config.Daemon) error {
	if settings.HTTP.Listen == "" {
		return nil
	}
	ctx = context.WithoutCancel(ctx) // status is served during the last checkpoint too
	http, err := server.Start(server.Options{
		HTTP: settings.HTTP, Gatherer: d.registry, Logger: d.logger,
		Status: func() status.Report { return d.report(ctx) }, Ready: d.ready,
	})
	switch {
	case err == nil:
		d.releases = append(d.releases, func() { _ = http.Close() }) // the run is over either way
		d.logger.Info("serving metrics and status", "address", http.Address())
	case settings.HTTP.ListenIsDefault:
		// A second pipeline on a host should run without being told to pick a port.
		d.logger.Warn("running without metrics", "error", err)
		return nil
	}
	return err
}
