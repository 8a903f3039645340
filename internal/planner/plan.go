package planner

import (
	"maps"
	"strconv"

	"github.com/cdc-sinkd/cdc-sinkd/internal/evolve"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/relay"
)

// Plan is a source table's definition and the schema of its home: its sink, or its ledger. It is
// never changed once it is bound. The JSON form is part of the checkpoint record's format.
type Plan struct {
	evolve.Layout
	TypeMapping string `json:"typeMapping"`
	Route       string `json:"route,omitempty"`
	// Relayed says that the home is a ledger.
	Relayed bool `json:"relayed,omitempty"`
	// ForeignOptions has those that other programs have given the home.
	ForeignOptions map[string]string `json:"foreignOptions,omitempty"`

	Binding `json:"-"`
}

// Binding is what a plan means under the present pipeline file. Planner.Bind sets it.
type Binding struct {
	Home paimon.TableName
	// Options is how the home is written, and wanted is those as the pipeline file has them.
	Options paimon.Options
	wanted  map[string]string
	Tags    paimon.TagOptions
	// Relay is set for a ledger.
	Relay *relay.Plan
	// Whole is Layout.HoldsAll, and Exact says that a row of the source gives the row that the home holds.
	Whole, Exact bool
	// UnreadFields is Layout.Unread.
	UnreadFields []int
	// KeepsPast says that the sinks depend on changes which leave no trace in the source's rows, so no new copy makes up for those.
	KeepsPast bool
}

// StoredOptions is the pipeline file's, with the given bucket count.
func (p *Plan) StoredOptions(buckets int) map[string]string {
	options := maps.Clone(p.wanted)
	options["bucket"] = strconv.Itoa(buckets)
	return options
}
