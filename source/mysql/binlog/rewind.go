package binlog

import "sync/atomic"

// rewindAlarm lets Head tell a stream that the log now ends before the stream's position.
// After a reset to a file of the same name, the dump itself only goes quiet.
type rewindAlarm struct {
	delivered atomic.Pointer[position]
	raised    chan struct{}
}

func newRewindAlarm(from *position) *rewindAlarm {
	alarm := &rewindAlarm{raised: make(chan struct{}, 1)}
	alarm.delivered.Store(from)
	return alarm
}

// arm is called before the head is read, and returns what to call with it.
func (a *rewindAlarm) arm() func(head place) {
	if a == nil {
		return func(place) {}
	}
	delivered := a.delivered.Load()
	return func(head place) {
		if delivered.after(head) {
			select {
			case a.raised <- struct{}{}:
			default:
			}
		}
	}
}

func (s *stream) failRewound() error {
	return s.fail(lostError(s.position.place, "the log now ends before that, so it was reset"))
}
