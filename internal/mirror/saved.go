package mirror

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/commit"
	"github.com/cdc-sinkd/cdc-sinkd/internal/backfill"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/request"
	"github.com/cdc-sinkd/cdc-sinkd/internal/tablestate"
	"github.com/cdc-sinkd/cdc-sinkd/router"
	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/writer"
)

// A record has an entry for each table, and one for each sink, and one for operators' requests.
const (
	requestsEntry    = request.Entry
	tableEntryPrefix = "table/"
	sinkEntryPrefix  = "sink/"
)

// tableEntry uses the escaped name, since dots can make two source names read alike.
func tableEntry(id source.TableID) string {
	return tableEntryPrefix + router.SinkName(id.Namespace, id.Name).String()
}

func sinkEntry(sink paimon.TableName) string { return sinkEntryPrefix + sink.String() }

type savedTable struct {
	Source source.TableID   `json:"source"`
	Sink   paimon.TableName `json:"sink"`
	tablestate.Status
	// Plan is set while the table takes changes.
	Plan *Plan       `json:"plan,omitempty"`
	Copy *savedCopy  `json:"copy,omitempty"`
	Held writer.Held `json:"held,omitzero"`
	savedOmissions
}

type savedCopy struct {
	// ReadThrough is a position that covers all that its finished chunks have seen.
	ReadThrough string `json:"readThrough,omitempty"`
	// CapturedAfter is the position after which the private tree has every change.
	CapturedAfter string            `json:"capturedAfter"`
	NewSchema     bool              `json:"newSchema,omitempty"`
	Progress      backfill.Progress `json:"progress"`
	Changes       []paimon.Entry    `json:"changes,omitempty"`
}

type savedSink struct {
	Sink paimon.TableName `json:"sink"`
	// Checkpoint is the last one that had files for the sink.
	Checkpoint int64 `json:"checkpoint"`
	// Unpublished has the changes that are not known to be published, oldest first.
	Unpublished []commit.Change `json:"unpublished,omitempty"`
}

// savedState is a record's entries, decoded.
type savedState struct {
	tables []savedTable
	sinks  map[paimon.TableName]savedSink
}

func decodeState(state checkpoint.State) (savedState, error) {
	saved := savedState{sinks: map[paimon.TableName]savedSink{}}
	for _, name := range slices.Sorted(maps.Keys(state.Entries)) {
		var err error
		switch entry := state.Entries[name]; {
		case strings.HasPrefix(name, tableEntryPrefix):
			var t savedTable
			err = json.Unmarshal(entry, &t)
			saved.tables = append(saved.tables, t)
		case strings.HasPrefix(name, sinkEntryPrefix):
			var s savedSink
			err = json.Unmarshal(entry, &s)
			saved.sinks[s.Sink] = s
		case name == requestsEntry:
		default:
			err = errors.New("this release does not know it; run the release that wrote it")
		}
		if err != nil {
			return savedState{}, fmt.Errorf("checkpoint %d, entry %q: %w", state.Number, name, err)
		}
	}
	return saved, nil
}

// switching reports whether a cut-over is yet to be published.
func (s savedSink) switching() bool { return slices.ContainsFunc(s.Unpublished, replaces) }

func replaces(change commit.Change) bool { return change.Replace }
