package planner

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/cast"
	"github.com/cdc-sinkd/cdc-sinkd/internal/evolve"
	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/relay"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

// Bind works out what a plan's layout means under the pipeline file. An error says why it no longer fits.
func (p Planner) Bind(plan *Plan) error {
	route, err := p.RouteOf(plan.Table.ID)
	if err != nil {
		return err
	}
	if plan.Layout, err = plan.Bind(route.Rule); err != nil {
		return err
	}
	if plan.Route != route.summary(plan.Table.ID) {
		return errors.New("its route, key or partitions have changed in the pipeline file")
	}
	targets, err := route.targets(plan.Layout)
	if err != nil {
		return err
	}
	options, err := paimon.ParseOptions(route.Options)
	if err != nil {
		return err
	}
	if plan.Tags, err = paimon.ParseTagOptions(route.Options); err != nil {
		return err
	}
	plan.Whole, plan.UnreadFields = plan.HoldsAll(), plan.Unread()
	plan.Exact = !plan.Filters() && len(plan.Differences())+len(plan.Volatile()) == 0
	if plan.Relayed {
		return p.bindLedger(plan, route, targets, options)
	}
	if !route.isDirect(plan.Layout, targets) || !slices.Equal(targets[0].Partition, plan.Schema.PartitionKeys) {
		return errors.New("its mirror needs another key or merge engine")
	}
	plan.Home = targets[0].Name
	plan.wanted, plan.ForeignOptions = paimon.WithForeign(route.Options, plan.Schema.FittingOptions(plan.ForeignOptions))
	plan.Options, err = paimon.ParseOptions(plan.wanted)
	return err
}

func (p Planner) bindLedger(plan *Plan, route Route, targets []relay.Target, sinks paimon.Options) (err error) {
	layout := plan.Layout
	// Verify looks back over a few snapshots. Nothing else reads a ledger's past.
	plan.Home, plan.wanted = p.LedgerOf(plan.Table.ID), map[string]string{paimon.OwnerOption: p.Owner(), "snapshot.time-retained": "10 min"}
	if rules, _ := paimon.ParseUpkeep(route.Options); rules.ErasureDeadline > 0 {
		plan.wanted[paimon.ErasureOption], plan.wanted["snapshot.num-retained.min"] = route.Options[paimon.ErasureOption], "1"
		plan.wanted["snapshot.time-retained"] = fmt.Sprintf("%d ms", min(10*time.Minute, rules.Snapshots.Time, rules.ErasureDeadline).Milliseconds())
	}
	if !paimon.Plain(route.Options) && !slices.Equal(targets[0].Key, layout.Schema.PrimaryKeys) {
		// Rows merge in the order of their changes, which only one bucket keeps.
		plan.wanted["bucket"] = "1"
	}
	if plan.Options, err = paimon.ParseOptions(plan.wanted); err != nil {
		return err
	}
	plan.KeepsPast = route.SoftDelete || !paimon.Plain(route.Options)
	plan.Relay = &relay.Plan{Schema: layout.Schema, Targets: targets, Stepwise: plan.KeepsPast || sinks.ChangelogProducer == paimon.InputChangelog}
	if route.SoftDelete {
		plan.Relay.Marks = layout.Volatile()
		plan.Relay.Tombstone = func() (*row.Batch, error) { return layout.Projection().Blank(row.Delete) }
	}
	plan.Relay.Constants, err = constantsOf(layout)
	return err
}

func constantsOf(layout evolve.Layout) (map[string]string, error) {
	blank, err := layout.Projection().Blank(row.Insert)
	if err != nil {
		return nil, err
	}
	constants, volatile := map[string]string{}, layout.Volatile()
	for c, field := range layout.Schema.Fields {
		if column := &blank.Columns[c]; column.States[0] == row.Present && !slices.Contains(volatile, c) {
			constants[field.Name] = string(cast.AppendText(nil, column, 0))
		}
	}
	return constants, nil
}

// Revise is a plan with another layout. An error says why that does not fit the pipeline file.
func (p Planner) Revise(plan *Plan, layout evolve.Layout) (*Plan, error) {
	next := *plan
	next.Layout = layout
	if err := p.Bind(&next); err != nil || next.Relayed {
		return &next, err
	}
	return &next, next.Schema.CheckOptions()
}

// Misfit binds a recorded plan, or says why the rows stored under it no longer fit the pipeline file.
func (p Planner) Misfit(plan *Plan) string {
	if plan.TypeMapping != p.TypeMapping {
		return "the pipeline file maps column types differently"
	}
	if err := p.Bind(plan); err != nil {
		return err.Error()
	}
	options := plan.StoredOptions(plan.Schema.Buckets())
	replacing := paimon.ReplacementReason(plan.Schema.Options, options)
	switch wanted := plan.Options.Buckets; {
	case plan.Relayed && wanted != 0 && wanted != plan.Schema.Buckets():
		return "its merge engine needs all its changes in order"
	case replacing != "":
		return replacing
	case !p.Policy.Lenient && len(p.Policy.Skipped) == 0 && len(plan.Differences()) > 0:
		return "the pipeline file no longer asks to keep its differences from the source"
	default:
		return ""
	}
}
