package keys

var otherSections = []Section{
	{Name: "route", Block: "route", Keys: []Key{
		{Names: "source-table", Required: true, Meaning: "a pattern of source tables"},
		{Names: "sink-table", Required: true, Meaning: "`database.table` in the warehouse; `$1`, `$2` and `${name}` are the pattern's groups"},
		{Names: "replace-symbol", Meaning: "text in `sink-table` that stands for the source table's name, in place of groups"},
		{Names: "description", Meaning: "a free label"},
	}},
	{Name: "transform", Block: "transform", Keys: []Key{
		{Names: "source-table", Required: true, Meaning: "[patterns](#table-patterns) of source tables"},
		{Names: "projection", Otherwise: "`*`", Meaning: "the columns; unless it is quoted, a `*` at the start is written `\\*`"},
		{Names: "filter", Otherwise: "every row", Meaning: "the condition that a row must meet"},
		{Names: "primary-keys", Otherwise: "the source's", Meaning: "the key's columns, between commas"},
		{Names: "partition-keys", Meaning: "the partition columns, between commas"},
		{Names: "table-options", Meaning: "Paimon options as `key=value,key=value`; they beat `table.properties.*`"},
		{Names: "table-options.delimiter", Default: ",", Meaning: "what stands between two options"},
		{Names: "converter-after-transform", Words: "SOFT_DELETE", Meaning: "keeps deleted rows"},
		{Names: "description", Meaning: "a free label"},
	}},
	{Name: "pipeline", Block: "pipeline", Keys: []Key{
		{Names: "name", Default: "Flink CDC Pipeline Job", Meaning: "gives `daemon.id` its default"},
		{Names: "schema.change.behavior", Words: "evolve try_evolve lenient ignore exception", Default: "lenient", Meaning: "see [schema change behaviors](events.md#schema-change-behaviors)"},
		{Names: "route-mode", Words: "ALL_MATCH FIRST_MATCH", Default: "ALL_MATCH", Meaning: "which of the routes that match a table get it"},
		{Names: "local-time-zone", Otherwise: "the host's", Meaning: "the zone of transforms, such as `Europe/Berlin` or `GMT+08:00`"},
		{Names: "transform.decimal.precision.mode", Words: "UP_TO_19 UP_TO_38", Default: "UP_TO_19", Meaning: "the most digits of a computed DECIMAL"},
		{Names: "execution.runtime-mode", Words: "STREAMING BATCH", Default: "STREAMING", Meaning: "`BATCH` needs `scan.startup.mode: snapshot`"},
	}},
	{Name: "daemon", Block: "daemon", Keys: []Key{
		{Names: "id", Otherwise: "from `pipeline.name`", Meaning: "names the pipeline's records in the warehouse; up to 64 ASCII letters, digits, `_`, `-` and dots"},
		{Names: "checkpoint.interval", Kind: Duration, Default: "10s", Meaning: "the least time between checkpoints; at least `10ms`"},
		{Names: "memory", Kind: Size, Default: "512MiB", Meaning: "the memory budget; at least `32MiB`"},
		{Names: "state.dir", Otherwise: "`.cdc-sinkd/<id>`", Meaning: "local state; safe to lose"},
		{Names: "columns.exclude", Meaning: "patterns of [columns that no table is to have](routes.md#keeping-columns-out-of-the-lake), each `column` or `database.table.column`"},
		{Names: "http.listen", Default: "127.0.0.1:9470", Meaning: "the address of the [HTTP routes](metrics.md#http), or `off`"},
		{Names: "http.token", Meaning: "a bearer token that metrics and status then need"},
		{Names: "http.tls.certificate http.tls.key", Meaning: "paths of PEM files, to serve HTTPS; they are read again for each connection"},
		{Names: "rds-iam.region", Meaning: "logs in to the source with [IAM tokens](security.md#rds-iam-login) of this region, in place of a password"},
		{Names: "http.pprof", Kind: Boolean, Default: "false", Meaning: "serves Go's profiles"},
		{Names: "copy.host", Otherwise: "the source", Meaning: "a [replica](replicas.md#copying-from-another-host) that copies and `verify` read, as `host` or `host:port`"},
		{Names: "copy.max-rows-per-second", Kind: Integer, Default: "0", Meaning: "limits the copy's reads; 0 is no limit"},
		{Names: "copy.max-bytes-per-second", Kind: Size, Default: "0", Meaning: "likewise, by the size of their values"},
		{Names: "copy.max-connections", Kind: Integer, Default: "0", Meaning: "how many chunks are read at once; 0 leaves it to the cores and the memory"},
		{Names: "copy.max-replica-delay", Kind: Duration, Default: "0", Meaning: "copies wait while the replica that they read is further behind; 0 is no limit"},
		{Names: "copy.approve-above", Kind: Size, Default: "50GiB", Meaning: "how much is [copied again unasked](brakes.md) for one cause"},
	}},
	{Name: "cluster", Block: "daemon.cluster", Keys: []Key{
		{Names: "node", Required: true, Meaning: "this node's name in `peers`"},
		{Names: "peers.*", Required: true, Meaning: "every node, as `name: host:port` below `peers`"},
		{Names: "listen", Otherwise: "this node's address in `peers`", Meaning: "where the other nodes connect; beyond loopback it needs a secret or certificates"},
		{Names: "secret", Meaning: "the same on every node; at least 16 characters"},
		{Names: "tls.certificate tls.key tls.ca", Meaning: "paths of PEM files, in place of `secret`"},
	}},

	{Name: "idle", Block: "pipeline", Verdict: Idle, Keys: []Key{
		{Names: "parallelism operator.uid.prefix schema.operator.uid schema-operator.rpc-timeout execution.checkpointing.* state.* " +
			"restart-strategy restart-strategy.* taskmanager.* jobmanager.*", Meaning: "they tune Flink"},
		{Names: "sink.partitioning.strategy", Words: "SINK_DEFINED", Meaning: "rows go to buckets by their key"},
	}},
	{Name: "refused", Block: "pipeline", Verdict: Refused, Keys: []Key{
		{Names: "user-defined-function model", Meaning: "Java functions and models cannot run here"},
	}},
}
