package pipeline

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/internal/clock"
	"github.com/cdc-sinkd/cdc-sinkd/internal/mirror"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

const (
	probePeriod = 2 * time.Second
	// cutOffAfter is how long a leader does without the source or the warehouse before it hands over.
	cutOffAfter = 8 * time.Second
)

// watch looks at a term from outside, since the stages wait out a silent source or disk.
type watch struct {
	term   *term
	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup
	// opened passes the source to its probe, whose time runs while it is being opened.
	opened chan source.Source
}

func (t *term) startWatch(ctx context.Context) *watch {
	w := &watch{term: t, opened: make(chan source.Source, 1)}
	w.ctx, w.cancel = context.WithCancel(ctx)
	w.tasks.Go(func() {
		w.probe(aboutWarehouse, func() error {
			_, err := t.store.List(w.ctx, checkpoint.Folder(t.settings.Daemon.ID))
			return err
		})
	})
	w.tasks.Go(func() {
		var src source.Source
		w.probe(aboutSource, func() error {
			if src == nil {
				select {
				case src = <-w.opened:
				case <-w.ctx.Done():
				}
				return nil
			}
			_, err := src.Head(w.ctx)
			return err
		})
	})
	return w
}

func (w *watch) probeSource(src source.Source) { w.opened <- src }

func (w *watch) stop() {
	w.cancel()
	w.tasks.Wait()
}

// probe shows in the status what keeps answer from succeeding, and ends a leader's term if that lasts.
func (w *watch) probe(about subject, answer func() error) {
	t := w.term
	defer t.view.setProblem(about, nil)
	var failure atomic.Pointer[error]
	alarm := time.AfterFunc(cutOffAfter, func() {
		err := fmt.Errorf("the %s has not answered for %s", about, cutOffAfter)
		if cause := failure.Load(); cause != nil {
			err = fmt.Errorf("%w: %w", err, *cause)
		}
		if t.cluster != nil {
			t.abort(err)
		} else if w.ctx.Err() == nil {
			t.view.setProblem(about, err)
		}
	})
	defer alarm.Stop()
	for {
		err := answer()
		if w.ctx.Err() != nil {
			return
		}
		t.view.setProblem(about, err)
		if failure.Store(&err); err == nil {
			failure.Store(nil)
			alarm.Reset(cutOffAfter)
		}
		if clock.Sleep(w.ctx, clock.System{}, probePeriod) != nil {
			return
		}
	}
}

// awaitProgress ends the outage, if there is one, once the term has published anything new or
// has found that there is nothing. Its first record does not show that: a full disk may take it.
func (w *watch) awaitProgress(m *mirror.Mirror) {
	const period = 100 * time.Millisecond
	t := w.term
	w.tasks.Go(func() {
		var first string
		for clock.Sleep(w.ctx, clock.System{}, period) == nil {
			if !m.Ready() {
				continue
			}
			report := m.Report()
			isCurrent := report.LagSeconds != nil && *report.LagSeconds < time.Since(t.began).Seconds()
			if first == "" {
				first = report.Position
			}
			if isCurrent || report.Position != first {
				t.madeProgress.Store(true)
				t.view.setProblem(aboutTerm, nil)
				return
			}
		}
	})
}
