// Package tablestate is the life of a mirrored table, as a pure state machine.
//
// Invariant: a table becomes Streaming only through a finished copy, so one whose changes
// were not all applied is never reported as current.
package tablestate

// State is where a table stands. The values are part of the status output.
type State string

// The states.
const (
	Copying   State = "copying"
	Streaming State = "streaming"
	Paused    State = "paused"
	Parked    State = "parked"
	Dropped   State = "dropped"
)

// Status is a state with its history. The JSON form is part of the checkpoint record's format.
type Status struct {
	State State `json:"state"`
	// Reason says why the table is not streaming; for a parked one, also the fix.
	Reason string `json:"reason,omitempty"`
	// Copies counts finished whole-table copies.
	Copies int `json:"copies"`
}

// Outdated is the status once the mirror can no longer follow the log, or has yet to start.
func (s Status) Outdated(reason string) Status {
	return Status{State: Copying, Reason: reason, Copies: s.Copies}
}

// Copied is the status after a copy's cut-over. Only a copying table can have one.
func (s Status) Copied() Status {
	if s.State != Copying {
		return s
	}
	return Status{State: Streaming, Copies: s.Copies + 1}
}

// Failed is the status once the table proves impossible to mirror.
func (s Status) Failed(reason string) Status {
	return Status{State: Parked, Reason: reason, Copies: s.Copies}
}

// Vanished is the status once the source has no such table.
func (s Status) Vanished() Status {
	return Status{State: Dropped, Reason: "the source has no such table; its mirror is kept", Copies: s.Copies}
}
