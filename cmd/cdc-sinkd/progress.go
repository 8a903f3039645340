package main

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/cdc-sinkd/cdc-sinkd/internal/status"
)

const (
	refreshInterval = 200 * time.Millisecond
	// rateWindow smooths the steps in which chunks finish.
	rateWindow = 10 * time.Second
	// maxBars keeps the bars within a small terminal, since lines that scroll off cannot be redrawn.
	maxBars      = 12
	maxNameWidth = 28
)

// progressBars shows a bar for each table that is being copied. Lines written to
// container appear above them.
type progressBars struct {
	container *mpb.Progress
	bars      map[string]*copyBar
	stop      chan struct{}
	follower  sync.WaitGroup
}

func newProgressBars(terminal io.Writer) *progressBars {
	return &progressBars{
		container: mpb.New(mpb.WithOutput(terminal), mpb.WithAutoRefresh(), mpb.WithRefreshRate(refreshInterval)),
		bars:      map[string]*copyBar{},
		stop:      make(chan struct{}),
	}
}

// follow polls report in the background until close.
func (p *progressBars) follow(report func() status.Report) {
	p.follower.Go(func() {
		ticker := time.NewTicker(refreshInterval)
		defer ticker.Stop()
		for {
			select {
			case now := <-ticker.C:
				p.show(report().Tables, now)
			case <-p.stop:
				p.show(nil, time.Time{})
				return
			}
		}
	})
}

func (p *progressBars) show(tables []status.Table, now time.Time) {
	copying := map[string]bool{}
	for _, table := range tables {
		if table.Copy == nil {
			continue
		}
		copying[table.Source] = true
		// A table that still waits for a reader would take the place of one that is being read.
		if p.bars[table.Source] == nil && table.Copy.Rows > 0 && len(p.bars) < maxBars {
			// Adding fails only once the terminal is gone, and then there is nobody to tell.
			if bar, err := p.addBar(table.Source); err == nil {
				p.bars[table.Source] = bar
			}
		}
		if bar := p.bars[table.Source]; bar != nil {
			bar.update(*table.Copy, now)
		}
	}
	for source, bar := range p.bars {
		if !copying[source] {
			bar.bar.Abort(true)
			delete(p.bars, source)
		}
	}
}

func (p *progressBars) addBar(source string) (*copyBar, error) {
	b := &copyBar{}
	b.caption.Store("")
	caption := func(decor.Statistics) string { return fmt.Sprint(b.caption.Load()) }
	var err error
	// A bar made with no total never completes by itself, as it would on a low estimate.
	b.bar, err = p.container.Add(0, mpb.BarStyle().Build(),
		mpb.PrependDecorators(decor.Name(runewidth.Truncate(printable(source), maxNameWidth, "..."), decor.WCSyncWidthR)),
		mpb.AppendDecorators(decor.Any(caption, decor.WCSyncWidthR)))
	return b, err
}

// close removes the bars and writes the remaining log lines.
func (p *progressBars) close() {
	close(p.stop)
	p.follower.Wait()
	// Lines are written only with a redraw, and only a bar that ends makes Wait await one.
	if last, err := p.container.Add(0, mpb.NopStyle().Build()); err == nil {
		last.Abort(true)
	}
	p.container.Wait()
}

type copyBar struct {
	bar     *mpb.Bar
	meter   rateMeter
	caption atomic.Value
}

func (b *copyBar) update(progress status.CopyProgress, now time.Time) {
	b.caption.Store(copyCaption(progress, b.meter.observe(progress.Rows, now)))
	b.bar.SetTotal(max(progress.EstimatedRows, progress.Rows, 1), false)
	b.bar.SetCurrent(progress.Rows)
}

func copyCaption(progress status.CopyProgress, rowsPerSecond float64) string {
	caption := fmt.Sprintf("%s rows  %s rows/s", grouped(progress.Rows), grouped(int64(rowsPerSecond)))
	switch remaining := progress.EstimatedRows - progress.Rows; {
	case remaining < 0:
		return caption + "  past the estimate"
	case rowsPerSecond < 1:
		return caption
	default:
		left := time.Duration(min(float64(remaining)/rowsPerSecond+1, 1e9)) * time.Second
		return fmt.Sprintf("%s  %s left", caption, left)
	}
}

// A rateMeter measures rows per second over the last rateWindow.
type rateMeter struct{ samples []rateSample }

type rateSample struct {
	rows int64
	at   time.Time
}

func (m *rateMeter) observe(rows int64, now time.Time) float64 {
	if n := len(m.samples); n > 0 && rows < m.samples[n-1].rows {
		m.samples = nil // the copy has started over
	}
	m.samples = append(m.samples, rateSample{rows, now})
	for now.Sub(m.samples[0].at) > rateWindow {
		m.samples = m.samples[1:]
	}
	oldest := m.samples[0]
	if !now.After(oldest.at) {
		return 0
	}
	return float64(rows-oldest.rows) / now.Sub(oldest.at).Seconds()
}
