package binlog

import "sync/atomic"

// lossAlarm lets Head tell a stream that its position is lost, where the dump itself only goes
// quiet: after a reset to a file of the same name, or when the server receives what it does not log.
type lossAlarm struct {
	delivered atomic.Pointer[position]
	raised    chan error
}

func newLossAlarm(from *position) *lossAlarm {
	alarm := &lossAlarm{raised: make(chan error, 1)}
	alarm.delivered.Store(from)
	return alarm
}

// lastDelivered returns nil if there is no stream.
func (a *lossAlarm) lastDelivered() *position {
	if a == nil {
		return nil
	}
	return a.delivered.Load()
}

// check takes what was delivered before the server was asked, and the server's answers.
func (a *lossAlarm) check(delivered *position, head place, received receipts) {
	if delivered == nil {
		return
	}
	cause := received.checkSince(delivered)
	if delivered.after(head) {
		cause = lostError(delivered.place, "the log now ends before that, so it was reset")
	}
	if cause != nil {
		select {
		case a.raised <- cause:
		default:
		}
	}
}
