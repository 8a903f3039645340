package pipeline

import (
	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
	"github.com/cdc-sinkd/cdc-sinkd/internal/evolve"
)

func policyOf(changes config.SchemaChanges) evolve.Policy {
	policy := evolve.Policy{Lenient: changes.Lenient, Stop: changes.Stop}
	for _, event := range changes.Skipped {
		policy.Skipped = append(policy.Skipped, evolve.Event(event))
	}
	return policy
}
