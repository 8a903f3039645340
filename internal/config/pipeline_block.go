package config

// defaultName is Flink CDC's. The default id comes from it, so it can never change.
const defaultName = "Flink CDC Pipeline Job"

// readPipelineBlock returns the pipeline's name, the only setting that the block yields.
func readPipelineBlock(b *block) string {
	name := b.take("name").nonEmpty(defaultName)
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
