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
	"github.com/cdc-sinkd/cdc-sinkd/internal/tablestate"
	"github.com/cdc-sinkd/cdc-sinkd/router"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// A record has an entry for each table, and one for each sink's unpublished changes.
const (
	tableEntryPrefix = "table/"
	workEntryPrefix  = "work/"
)

// tableEntry uses the escaped name, since dots can make two source names read alike.
func tableEntry(id source.TableID) string {
	return tableEntryPrefix + router.SinkName(id.Namespace, id.Name).String()
}

func workEntry(sink paimon.TableName) string { return workEntryPrefix + sink.String() }

type savedTable struct {
	Source source.TableID   `json:"source"`
	Sink   paimon.TableName `json:"sink"`
	tablestate.Status
	// Plan is set while the table takes changes.
	Plan *Plan      `json:"plan,omitempty"`
	Copy *savedCopy `json:"copy,omitempty"`
}

type savedCopy struct {
	// CapturedAfter is the position after which the private tree has every change.
	CapturedAfter string            `json:"capturedAfter"`
	NewSchema     bool              `json:"newSchema,omitempty"`
	Progress      backfill.Progress `json:"progress"`
	Changes       []paimon.Entry    `json:"changes,omitempty"`
}

// savedState is a record's entries, decoded.
type savedState struct {
	tables []savedTable
	work   map[paimon.TableName][]commit.Change
}

func decodeState(state checkpoint.State) (savedState, error) {
	saved := savedState{work: map[paimon.TableName][]commit.Change{}}
	for _, name := range slices.Sorted(maps.Keys(state.Entries)) {
		var err error
		switch entry := state.Entries[name]; {
		case strings.HasPrefix(name, tableEntryPrefix):
			var t savedTable
			err = json.Unmarshal(entry, &t)
			saved.tables = append(saved.tables, t)
		case strings.HasPrefix(name, workEntryPrefix):
			var changes []commit.Change
			err = json.Unmarshal(entry, &changes)
			for _, change := range changes {
				saved.work[change.Table] = append(saved.work[change.Table], change)
			}
		default:
			err = errors.New("this release does not know it; run the release that wrote it")
		}
		if err != nil {
			return savedState{}, fmt.Errorf("checkpoint %d, entry %q: %w", state.Number, name, err)
		}
	}
	return saved, nil
}

// switches reports whether unpublished work holds a cut-over.
func switches(work []commit.Change) bool {
	return slices.ContainsFunc(work, func(change commit.Change) bool { return change.Replace })
}
