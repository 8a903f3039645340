package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
	"github.com/cdc-sinkd/cdc-sinkd/internal/mirror"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// CheckReport is what a run would meet. Its JSON is a public contract.
type CheckReport struct {
	Faults []source.Fault `json:"faults"`
	Tables []TablePlan    `json:"tables"`
}

// TablePlan is what a run would do with one table.
type TablePlan = mirror.Forecast

// Check inspects the source and the warehouse, and changes nothing.
func Check(ctx context.Context, cfg *config.Pipeline) CheckReport {
	report := CheckReport{Faults: []source.Fault{}, Tables: []TablePlan{}}
	note := func(errs ...error) {
		for _, err := range errs {
			if err != nil {
				report.Faults = append(report.Faults, asFault(err))
			}
		}
	}
	store, state, warehouseErr := inspectWarehouse(ctx, cfg)
	src, err := inspectSource(ctx, cfg)
	if err != nil {
		note(err, warehouseErr)
		return report
	}
	defer closeSource(src)
	listed, faults := inspectServer(ctx, cfg, src, state)
	note(append(faults, warehouseErr)...)
	if warehouseErr != nil {
		return report
	}
	planner, err := newPlanner(cfg, src, store, state.UUID)
	if err == nil {
		report.Tables, err = planner.Forecast(ctx, state, listed)
	}
	note(err)
	return report
}

// asFault relies on the rule that an operator's error ends with a semicolon and the fix.
func asFault(err error) source.Fault {
	if fault, ok := errors.AsType[source.Fault](err); ok {
		return fault
	}
	if i := strings.LastIndex(err.Error(), "; "); i >= 0 {
		return source.Fault{Cause: err.Error()[:i], Fix: err.Error()[i+2:]}
	}
	return source.Fault{Cause: err.Error(), Fix: "mend the cause and check again"}
}

func inspectWarehouse(ctx context.Context, cfg *config.Pipeline) (*storage.Local, checkpoint.State, error) {
	store, err := storage.OpenWarehouse(cfg.Sink.Warehouse)
	if err == nil {
		err = store.CheckWritable()
	}
	if err != nil {
		return nil, checkpoint.State{}, err
	}
	log, err := checkpoint.Open(ctx, store, cfg.Daemon.ID)
	if err != nil {
		return nil, checkpoint.State{}, err
	}
	return store, log.State(), nil
}

// inspectServer lists the tables to mirror, and whatever must stop a run before it starts.
func inspectServer(ctx context.Context, cfg *config.Pipeline, src source.Source, state checkpoint.State) (listed []source.TableID, faults []error) {
	settings, err := src.Check(ctx)
	if err == nil {
		listed, err = src.List(ctx)
	}
	if err != nil {
		return nil, []error{err}
	}
	for _, fault := range settings {
		faults = append(faults, fault)
	}
	if state.Number > 0 && state.Source != src.Identity() {
		return nil, append(faults, source.Fault{
			Cause: fmt.Sprintf("the warehouse has a pipeline %q that mirrors another server (%s, not %s)", cfg.Daemon.ID, state.Source, src.Identity()),
			Fix:   "point the file at that server, or give this pipeline another daemon.id or warehouse",
		})
	}
	known, err := mirror.RecordedTables(state)
	if err != nil {
		return nil, append(faults, err)
	}
	// With known tables, an empty list means that they were dropped, which the log will tell.
	if len(listed) == 0 && !slices.ContainsFunc(known, matcher(cfg.Source)) {
		faults = append(faults, noTableFault(cfg.Source))
	}
	return listed, faults
}

func noTableFault(src config.Source) source.Fault {
	namespace := "database"
	if src.Type == config.Postgres {
		namespace = "schema"
	}
	return source.Fault{
		Cause: fmt.Sprintf("source.tables (%s) matches no table that the user %q can see", src.Tables, src.User),
		Fix:   fmt.Sprintf("correct the pattern (all of a %s is written %s), or GRANT SELECT on the tables to that user", namespace, src.PatternExample()),
	}
}
