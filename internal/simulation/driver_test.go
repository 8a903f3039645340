package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing/synctest"
	"time"
)

// outcome is what the driver makes of a call.
type outcome uint8

const (
	succeeds outcome = iota
	fails
	// failsLate takes effect and then reports a failure.
	failsLate
	// killed is the outcome of every call of a process that has crashed.
	killed
)

// call is a goroutine that waits at a gate.
type call struct {
	from          *process
	kind, subject string
	due           time.Time
	outcome       chan outcome
	stack         []uintptr
}

// callers tells apart two goroutines that make the same call, in a way that no build changes.
func (c *call) callers() (names []string) {
	for _, address := range c.stack {
		names = append(names, runtime.FuncForPC(address-1).Name())
	}
	return names
}

func compareCalls(a, b *call) int {
	if order := cmp.Or(cmp.Compare(a.from.number, b.from.number), cmp.Compare(a.kind, b.kind), cmp.Compare(a.subject, b.subject)); order != 0 {
		return order
	}
	return slices.Compare(a.callers(), b.callers())
}

// process is what the driver knows of a daemon. Only the driver changes it, while all else is blocked.
type process struct {
	driver       *driver
	number       int
	frozen, dead bool
}

type timer struct {
	from *process
	due  time.Time
	ring chan time.Time
}

// event is one line of a run's trace.
type event struct {
	at            time.Duration
	process       int
	kind, subject string
	outcome       outcome
}

func (e event) String() string {
	return fmt.Sprintf("%12s  #%d %s %s%s", e.at, e.process, e.kind, e.subject, []string{"", " FAILS", " FAILS LATE"}[e.outcome])
}

var epoch = time.Unix(1_700_000_000, 0).UTC()

// driver owns time, and lets one thing happen at a time.
type driver struct {
	rng     *rand.Rand
	now     time.Time
	waiting []*call
	trace   []event

	mu      sync.Mutex
	arrived []*call
	timers  []timer
}

// pass waits at the gate.
func (p *process) pass(kind, subject string) outcome {
	if p.dead {
		return killed
	}
	c := &call{from: p, kind: kind, subject: subject, outcome: make(chan outcome, 1), stack: make([]uintptr, 24)}
	c.stack = c.stack[:runtime.Callers(2, c.stack)]
	p.driver.mu.Lock()
	p.driver.arrived = append(p.driver.arrived, c)
	p.driver.mu.Unlock()
	return <-c.outcome
}

func (p *process) Now() time.Time { return p.driver.now }

func (p *process) After(wait time.Duration) <-chan time.Time {
	d := p.driver
	t := timer{p, d.now.Add(wait), make(chan time.Time, 1)}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.timers = append(d.timers, t)
	return t.ring
}

// scheduler starts each task at a gate.
type scheduler struct {
	*process
	kind  string
	tasks int
}

func (s *scheduler) Go(task func()) {
	s.driver.mu.Lock()
	s.tasks++
	subject := fmt.Sprint(s.tasks)
	s.driver.mu.Unlock()
	go func() {
		s.pass(s.kind, subject)
		task()
	}()
}

// settle waits until all goroutines are blocked. It sorts the new calls before it draws their
// latencies, so the order in which they came does not matter.
func (d *driver) settle() {
	synctest.Wait()
	slices.SortStableFunc(d.arrived, compareCalls)
	for _, c := range d.arrived {
		latency := d.within(2 * time.Millisecond)
		if d.oneIn(200) {
			latency = d.within(400 * time.Millisecond)
		}
		c.due = d.now.Add(latency)
	}
	d.waiting, d.arrived = append(d.waiting, d.arrived...), d.arrived[:0]
}

// next fires timers until a call is due, and returns it. It returns nil at limit.
func (d *driver) next(limit time.Time) *call {
	for {
		var first *call
		due := limit
		for _, c := range d.waiting {
			if !c.from.frozen && c.due.Before(due) {
				first, due = c, c.due
			}
		}
		alarm := -1
		for i, t := range d.timers {
			if !t.from.frozen && t.due.Before(due) {
				alarm, due = i, t.due
			}
		}
		if due.After(d.now) {
			d.now = due
		}
		if alarm < 0 {
			return first
		}
		ring := d.timers[alarm].ring
		d.timers = slices.Delete(d.timers, alarm, alarm+1)
		ring <- d.now
		d.settle()
	}
}

func (d *driver) open(c *call, o outcome) {
	d.waiting = slices.DeleteFunc(d.waiting, func(other *call) bool { return other == c })
	d.trace = append(d.trace, event{d.now.Sub(epoch), c.from.number, c.kind, c.subject, o})
	c.outcome <- o
	d.settle()
}

// kill ends every wait of a process, whose calls do nothing from now on.
func (d *driver) kill(p *process) {
	p.dead = true
	d.mu.Lock() // those that are woken may set timers at once
	defer d.mu.Unlock()
	d.timers = slices.DeleteFunc(d.timers, func(t timer) bool {
		if t.from == p {
			t.ring <- d.now // a retry that outlasts cancellation then meets its next call
		}
		return t.from == p
	})
	d.waiting = slices.DeleteFunc(d.waiting, func(c *call) bool {
		if c.from == p {
			c.outcome <- killed
		}
		return c.from == p
	})
}

func (d *driver) note(process int, kind string, subject any) {
	d.trace = append(d.trace, event{at: d.now.Sub(epoch), process: process, kind: kind, subject: fmt.Sprint(subject)})
}

func (d *driver) oneIn(n int) bool { return d.rng.IntN(n) == 0 }

func (d *driver) within(limit time.Duration) time.Duration {
	return time.Duration(d.rng.Int64N(int64(limit)))
}

// names stands in for the system's randomness, of which file names and nonces are made. It
// depends only on the step, since a process that is being killed draws in no fixed order.
type names struct {
	mu     sync.Mutex
	driver *driver
	step   int
	random rand.PCG
}

func (n *names) Read(p []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if step := len(n.driver.trace); step != n.step {
		n.step = step
		n.random.Seed(uint64(step), uint64(n.driver.now.UnixNano()))
	}
	for i := range p {
		p[i] = byte(n.random.Uint64())
	}
	return len(p), nil
}
