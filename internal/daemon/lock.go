package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
	"github.com/cdc-sinkd/cdc-sinkd/internal/pipeline"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
	"github.com/cdc-sinkd/cdc-sinkd/internal/warehouse"
)

// lockPath is the file in the warehouse that running daemons keep locked.
func lockPath(cfg *config.Pipeline) string {
	return path.Join(checkpoint.Folder(cfg.Daemon.ID), "lock")
}

func (d *daemon) lockAlone(ctx context.Context, cfg *config.Pipeline) (err error) {
	var unlock func()
	if locker, ok := d.lake.Store.(warehouse.Locker); ok {
		d.lockedAlone = true
		unlock, err = locker.Lock(lockPath(cfg))
	} else if d.seat, err = readSeat(cfg.Daemon.StateDir); err != nil {
		return err
	} else {
		// The lock on the state folder keeps out a daemon of the same seat.
		unlock, err = lockByAsking(ctx, cfg, d.lake, func(seat string) bool { return seat != d.seat })
	}
	if errors.Is(err, storage.ErrLocked) {
		return fmt.Errorf("another daemon is already running the pipeline %q on the warehouse %s; "+
			"stop it first, or give this pipeline another daemon.id", cfg.Daemon.ID, d.lake.Store.Root())
	}
	return d.keepLock(unlock, err)
}

// lockTogether shares the lock, so that a frozen node holds up no other. It waits for a single
// daemon, which is how one node grows into a cluster in any order.
func (d *daemon) lockTogether(ctx context.Context, cfg *config.Pipeline) error {
	const pause = 200 * time.Millisecond
	lock := func(string) (func(), error) {
		return lockByAsking(ctx, cfg, d.lake, func(seat string) bool { return seat != "" })
	}
	if locker, ok := d.lake.Store.(warehouse.Locker); ok {
		lock = locker.LockShared
	}
	defer d.view.setProblem(aboutTerm, nil)
	for isFirst := true; ; isFirst = false {
		unlock, err := lock(lockPath(cfg))
		if !errors.Is(err, storage.ErrLocked) {
			return d.keepLock(unlock, err)
		}
		if isFirst {
			problem := errors.New("a single daemon is running the pipeline; this node joins the cluster once that one has stopped")
			d.logger.Warn(problem.Error())
			d.view.setProblem(aboutTerm, problem)
		}
		if err := clock.Sleep(ctx, clock.System{}, pause); err != nil {
			return err
		}
	}
}

// lockByAsking stands in for a lock where the store has none. It returns storage.ErrLocked if the
// newest record's writer is a rival and a daemon answers a ping. One that it misses is fenced.
func lockByAsking(ctx context.Context, cfg *config.Pipeline, lake *warehouse.Warehouse, isRival func(seat string) bool) (unlock func(), err error) {
	log, err := checkpoint.Open(ctx, lake.Store, cfg.Daemon.ID)
	if err != nil {
		return nil, err
	}
	if seat, mayRun := log.Leader(); mayRun && isRival(seat) {
		if runs, err := pipeline.NewRequestClient(cfg, lake).Ping(ctx); err != nil {
			return nil, err
		} else if runs {
			return nil, storage.ErrLocked
		}
	}
	return func() {}, nil
}

// readSeat names a state folder. The host's name tells it from a copy on another machine.
func readSeat(stateDir string) (string, error) {
	ctx, folder := context.Background(), storage.NewLocal(stateDir)
	const file = "seat"
	name, err := folder.Get(ctx, file)
	if errors.Is(err, fs.ErrNotExist) {
		name = []byte(rand.Text())
		err = folder.Put(ctx, file, name)
	}
	if err != nil {
		return "", fmt.Errorf("name the state folder: %w; make daemon.state.dir writable for this user", err)
	}
	host, _ := os.Hostname() // the random name does without it
	return host + "/" + string(name), nil
}

func (d *daemon) keepLock(unlock func(), err error) error {
	if err != nil {
		return lockFailure(err, "make the warehouse writable for this user")
	}
	d.releases = append(d.releases, unlock)
	return nil
}

// lockFailure adds a fix, unless a remote store has named its own.
func lockFailure(err error, fix string) error {
	if errors.Is(err, storage.ErrUnavailable) {
		return fmt.Errorf("lock the pipeline: %w", err)
	}
	return fmt.Errorf("lock the pipeline: %w; %s", err, fix)
}

// LockOut keeps any daemon from running the pipeline until unlock, for teardown.
func LockOut(ctx context.Context, cfg *config.Pipeline) (unlock func(), err error) {
	lake, err := warehouse.Open(ctx, cfg.Sink.Warehouse, warehouse.Options{})
	if err != nil {
		return nil, err
	}
	defer lake.Close()
	if local, ok := lake.Store.(warehouse.Locker); !ok {
		unlock, err = lockByAsking(ctx, cfg, lake, func(string) bool { return true })
	} else if _, err = os.Stat(filepath.Join(lake.Store.Root(), lockPath(cfg))); errors.Is(err, fs.ErrNotExist) {
		return func() {}, nil // locking would bring back a warehouse that was deleted
	} else {
		unlock, err = local.Lock(lockPath(cfg))
	}
	switch {
	case errors.Is(err, storage.ErrLocked):
		return nil, fmt.Errorf("a daemon is running the pipeline %q on the warehouse %s; stop it first, then run teardown again", cfg.Daemon.ID, lake.Store.Root())
	case err != nil:
		return nil, lockFailure(err, "run teardown as the daemon's user")
	}
	return unlock, nil
}
