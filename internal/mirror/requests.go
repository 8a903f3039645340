package mirror

import (
	"context"
	"encoding/json"
)

// requests is what the loop knows of operators' requests.
type requests struct{}

// openRequests is called once the tables are restored. saved is the record's entry, or nil.
func (m *Mirror) openRequests(context.Context, json.RawMessage) error { return nil }

// saveRequests is called at each barrier. It returns the record's entry, or nil if that is unchanged.
func (m *Mirror) saveRequests() json.RawMessage { return nil }
