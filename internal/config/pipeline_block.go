package config

// defaultName is Flink CDC's. The default id comes from it, so it can never change.
const defaultName = "Flink CDC Pipeline Job"

// readPipelineBlock returns the pipeline's name, the only setting that the block yields.
func readPipelineBlock(b *block) string {
	name := b.take("name").nonEmpty(defaultName)
	readSchemaChangeBehavior(b)
	b.take("execution.runtime-mode").choice("", []string{"STREAMING"}, "BATCH", "AUTOMATIC")
	if e := b.take("sink.partitioning.strategy"); e != nil {
		e.choice("", []string{"SINK_DEFINED"})
		e.ignore()
	}
	b.refuseUnbuilt("remove it, since Java functions and models cannot run here", "user-defined-function", "model")
	b.ignore(
		"parallelism", "operator.uid.prefix", "schema.operator.uid", "schema-operator.rpc-timeout",
		"execution.checkpointing.*", "state.*", "restart-strategy", "restart-strategy.*", "taskmanager.*", "jobmanager.*",
		// These act only on routes and transforms, which are refused.
		"route-mode", "local-time-zone", "transform.decimal.precision.mode",
	)
	b.refuseRest()
	return name
}

func readSchemaChangeBehavior(b *block) {
	const lenientNotice = "but this version acts as under evolve: DDL copies the table again, so dropped columns " +
		"and truncated rows leave the mirror; write schema.change.behavior: evolve to agree"
	e := b.take("schema.change.behavior")
	if e == nil {
		b.found.notice(b.at, "pipeline.schema.change.behavior defaults to lenient, "+lenientNotice)
	} else if e.choice("", []string{"evolve", "try_evolve", "lenient"}, "ignore", "exception") == "lenient" {
		e.notice("is lenient, " + lenientNotice)
	}
}
