package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/internal/metrics"
	"github.com/cdc-sinkd/cdc-sinkd/internal/mirror"
	"github.com/cdc-sinkd/cdc-sinkd/internal/status"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

const (
	firstPause, longestPause = 500 * time.Millisecond, 15 * time.Second
	// A daemon gives up once its terms have failed for this long without progress.
	daemonPatience, catchUpPatience = 30 * time.Minute, 30 * time.Second
	// outageGap without a term ends an outage, since another node must have been doing the work.
	outageGap = 5 * time.Minute
)

// outage is a run of failed terms.
type outage struct {
	failures    int
	since, last time.Time
}

// note counts a term that failed at now, and returns the pause before the next.
func (o *outage) note(began, now time.Time, madeProgress bool) time.Duration {
	if o.failures == 0 || madeProgress || began.Sub(o.last) > outageGap {
		*o = outage{since: now}
	}
	o.failures, o.last = o.failures+1, now
	return clock.Backoff(o.failures, firstPause, longestPause)
}

// exceeds gives the last error once the outage has lasted too long, and else nil.
func (o *outage) exceeds(patience time.Duration, last error) error {
	if lasted := o.last.Sub(o.since); lasted > patience {
		return fmt.Errorf("gave up after %d attempts in %s: %w", o.failures, lasted.Round(time.Second), last)
	}
	return nil
}

// outlastStoreOutage repeats a step of the start while a remote store is failing.
func (d *daemon) outlastStoreOutage(ctx context.Context, step func() error) error {
	var failing outage
	for {
		began := time.Now()
		err := step()
		if !errors.Is(err, storage.ErrUnavailable) || !storage.IsOutage(err) {
			return err
		}
		pause := failing.note(began, time.Now(), false)
		if err := failing.exceeds(d.patience(), err); err != nil {
			return err
		}
		d.logger.Warn("waiting for the warehouse", "attempt", failing.failures, "pause", pause, "error", err)
		if err := clock.Sleep(ctx, clock.System{}, pause); err != nil {
			return err
		}
	}
}

// supervise runs a term whenever this node leads, until stop ends or a failure is final.
func (d *daemon) supervise(stop context.Context) (status.Report, error) {
	node := d.node.Load()
	defer func() {
		node.Rest(daemonPatience)
		d.handOver(stop)
	}()
	var failing outage
	for {
		leading, err := node.Lead(stop)
		if err != nil {
			return status.Report{}, d.interrupted()
		}
		t := d.newTerm()
		switch err = t.run(stop, leading); {
		case errors.Is(err, errStuck):
			return status.Report{}, err
		case leading.Err() != nil && errors.Is(err, context.Cause(leading)):
			d.logger.Warn("lost the leadership; following")
			if t.madeProgress.Load() {
				failing = outage{}
			}
		case stop.Err() != nil && d.cluster != nil && errors.Is(err, checkpoint.ErrFenced):
			return status.Report{}, nil
		case errors.Is(err, mirror.ErrMoving) && stop.Err() == nil:
		case errors.Is(err, mirror.ErrMoving):
			return t.report, d.interrupted()
		case stop.Err() != nil || err == nil && !t.wasReloaded.Load():
			return t.report, err
		case t.wasReloaded.Load() && (err == nil || errors.Is(err, ErrInterrupted)):
		case !d.mayRetry(err):
			return t.report, err
		default:
			pause := failing.note(t.began, time.Now(), t.madeProgress.Load())
			if err := failing.exceeds(d.patience(), err); err != nil {
				return t.report, err
			}
			d.logger.Warn("the pipeline failed, and continues from its last checkpoint", "attempt", failing.failures, "pause", pause, "error", err)
			d.view.setProblem(aboutTerm, err)
			d.metrics.Failed(metrics.RestartError)
			// A predecessor's last record can beat a new leader's first, which is no reason to step down.
			if lostRace := errors.Is(err, checkpoint.ErrFenced) && !t.tookOver; !lostRace || failing.failures > 1 {
				d.rest(stop, leading, pause)
			}
		}
	}
}

func (d *daemon) patience() time.Duration {
	if d.options.UntilCaughtUp {
		return catchUpPatience
	}
	return daemonPatience
}

// mayRetry is true of any error in a cluster, where a deposed leader that does not know it yet
// can meet almost any, and where another node may fare better.
func (d *daemon) mayRetry(err error) bool {
	if d.cluster != nil {
		return true
	}
	if d.options.UntilCaughtUp && errors.Is(err, mirror.ErrUnpublished) {
		return false // the other tables' progress would renew the patience for ever
	}
	_, isOfAFile := errors.AsType[*fs.PathError](err)
	return !errors.Is(err, checkpoint.ErrFenced) && (isOfAFile || errors.Is(err, storage.ErrUnavailable) ||
		errors.Is(err, mirror.ErrWarehouse) || errors.Is(err, source.ErrUnavailable))
}

// rest lets another node try, or else waits. Since resting nodes decline, a fault that all
// of them share moves the leadership no faster than one of them would retry.
func (d *daemon) rest(stop, leading context.Context, pause time.Duration) {
	d.node.Load().Rest(pause)
	if d.handOver(stop) {
		return
	}
	select {
	case <-time.After(pause):
	case <-d.reloaded:
	case <-leading.Done():
	case <-stop.Done():
	}
}

func (d *daemon) handOver(ctx context.Context) bool {
	node := d.node.Load()
	if !node.Leads() || !node.HandOver(context.WithoutCancel(ctx)) {
		return !node.Leads()
	}
	d.logger.Info("handed the leadership over")
	return true
}
