package mirror

import (
	"context"
	"errors"

	"github.com/cdc-sinkd/cdc-sinkd/checkpoint"
	"github.com/cdc-sinkd/cdc-sinkd/router"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// Forecast is what a run would do with one table. Its JSON is a public contract.
type Forecast struct {
	Source string `json:"source"`
	Sink   string `json:"sink"`
	// Action is "copy", "resume" or "park".
	Action        string   `json:"action"`
	Reason        string   `json:"reason"`
	Key           []string `json:"key"`
	Buckets       int      `json:"buckets"`
	EstimatedRows int64    `json:"estimated_rows"`
}

// Forecast plans the listed tables as a run that continues from state would.
func (p Planner) Forecast(ctx context.Context, state checkpoint.State, listed []source.TableID) ([]Forecast, error) {
	forecasts := []Forecast{}
	saved, err := decodeState(state)
	if err != nil {
		return forecasts, err
	}
	recorded := map[source.TableID]savedTable{}
	for _, t := range saved.tables {
		recorded[t.Source] = t
	}
	for _, id := range listed {
		f := Forecast{Source: id.String(), Sink: router.SinkName(id.Namespace, id.Name).String(), Action: "copy", Key: []string{}}
		plan, _, err := p.Plan(ctx, id, recorded[id].Approved)
		switch {
		case errors.Is(err, source.ErrNoTable):
			continue
		case errors.Is(err, source.ErrUnavailable) || ctx.Err() != nil:
			return forecasts, err
		case err != nil:
			f.Action, f.Reason = "park", err.Error()
		default:
			f.Key, f.Buckets, f.EstimatedRows = plan.Schema.PrimaryKeys, plan.Schema.Buckets(), plan.Table.EstimatedRows
			if t := recorded[id]; t.Plan != nil {
				if f.Reason = p.misfit(t.Plan); f.Reason == "" {
					f.Action, f.Buckets = "resume", t.Plan.Schema.Buckets()
				}
			}
		}
		forecasts = append(forecasts, f)
	}
	return forecasts, nil
}

// RecordedTables lists the source tables that a record knows.
func RecordedTables(state checkpoint.State) ([]source.TableID, error) {
	saved, err := decodeState(state)
	ids := make([]source.TableID, len(saved.tables))
	for i, t := range saved.tables {
		ids[i] = t.Source
	}
	return ids, err
}
