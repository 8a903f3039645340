package keys

const (
	mysql, postgres = "mysql", "postgres"

	mysqlTLSModes = "DISABLED PREFERRED REQUIRED VERIFY_CA VERIFY_IDENTITY"
)

var sourceSections = []Section{
	{Name: "source", Block: "source", Keys: []Key{
		{Names: "type", Words: "mysql postgres", Required: true, Meaning: "`mysql` is for MariaDB too"},
		{Names: "name", Meaning: "a free label"},
		{Names: "hostname", Required: true, Meaning: "the server"},
		{Names: "username password", Required: true, Meaning: "the account"},
		{Names: "tables", Required: true, Meaning: "[patterns](#table-patterns) of the tables to mirror"},
		{Names: "tables.exclude", Meaning: "patterns of tables to leave out; it wins over `tables`"},
		{Names: "connect.timeout", Kind: Duration, Default: "30s", Meaning: "at least `250ms`"},
		{Names: "connection.pool.size", Kind: Integer, Default: "20", Meaning: "the most connections for reading tables"},
		{Names: "scan.incremental.snapshot.chunk.size", Kind: Integer, Otherwise: "by `daemon.memory`", Meaning: "about the most rows that a copy reads at once; the default is faster"},
		{Names: "schema-change.enabled", Kind: Boolean, Default: "true", Meaning: "`false` acts as `schema.change.behavior: ignore`"},
	}},
	{Name: "mysql", Block: "source", Only: mysql, Keys: []Key{
		{Names: "port", Kind: Integer, Default: "3306", Meaning: "the server's port"},
		{Names: "server-id", Otherwise: "random", Meaning: "the replica id; of a range such as `5400-5404`, the first"},
		{Names: "heartbeat.interval", Kind: Duration, Default: "30s", Meaning: "how often an idle server shows that it is alive; 0 acts as the default"},
		{Names: "treat-tinyint1-as-boolean.enabled jdbc.properties.tinyInt1isBit", Kind: Boolean, Default: "true", Meaning: "`false` keeps `TINYINT(1)` a number"},
		{Names: "metadata.list", Meaning: "`op_ts`, for transforms to use as a column"},
		{Names: "scan.startup.mode", Words: "initial snapshot latest-offset earliest-offset specific-offset timestamp", Default: "initial", Meaning: "see [start-up modes](#start-up-modes)"},
		{Names: "scan.startup.specific-offset.file", Meaning: "a binlog file, such as `binlog.000042`"},
		{Names: "scan.startup.specific-offset.pos", Kind: Integer, Meaning: "an offset in it, between two transactions"},
		{Names: "scan.startup.specific-offset.gtid-set", Meaning: "in place of those two, every transaction before the start"},
		{Names: "scan.startup.specific-offset.skip-events scan.startup.specific-offset.skip-rows", Kind: Integer, Default: "0", Meaning: "no other value, which would split a transaction"},
		{Names: "scan.startup.timestamp-millis", Kind: Integer, Meaning: "the time to start from, in milliseconds since 1970"},
	}},
	{Name: "postgres", Block: "source", Only: postgres, Keys: []Key{
		{Names: "port", Kind: Integer, Default: "5432", Meaning: "the server's port"},
		{Names: "slot.name", Required: true, Meaning: "the replication slot: up to 63 of `a-z`, `0-9` and `_`, used by nothing else on the server"},
		{Names: "debezium.publication.name", Otherwise: "`slot.name`", Meaning: "the publication"},
		{Names: "debezium.publication.autocreate.mode", Words: "filtered all_tables no_tables disabled", Default: "filtered",
			Meaning: "the first two make the publication and add the mirrored tables, `no_tables` only makes it, and `disabled` does neither"},
		{Names: "decoding.plugin.name", Words: "pgoutput decoderbufs", Default: "pgoutput", Meaning: "both act as the first"},
		{Names: "table-id.include-database", Kind: Boolean, Default: "false", Meaning: "`true` has routes and transforms match `database.schema.table`, not `schema.table`"},
		{Names: "metadata.list", Meaning: "any of `op_ts`, `database_name`, `schema_name` and `table_name`, between commas, for transforms to use as columns"},
		{Names: "scan.startup.mode", Words: "initial snapshot latest-offset committed-offset", Default: "initial", Meaning: "see [start-up modes](#start-up-modes)"},
	}},
	{Name: "mysql-tls", Block: "source", Only: mysql, Keys: []Key{
		{Names: "jdbc.properties.sslMode debezium.database.ssl.mode", Words: mysqlTLSModes, Default: "PREFERRED", Meaning: "if both are set, the stricter wins"},
		{Names: "jdbc.properties.useSSL", Kind: Boolean, Default: "true", Meaning: "without `sslMode`, `false` is `DISABLED`"},
		{Names: "jdbc.properties.requireSSL", Kind: Boolean, Default: "false", Meaning: "without `sslMode`, `true` is `REQUIRED`"},
		{Names: "jdbc.properties.verifyServerCertificate", Kind: Boolean, Default: "false", Meaning: "without `sslMode`, `true` is `VERIFY_CA`"},
		{Names: "jdbc.properties.trustCertificateKeyStoreUrl debezium.database.ssl.truststore", Otherwise: "the system's", Meaning: "a file with the trusted CAs"},
		{Names: "jdbc.properties.trustCertificateKeyStorePassword debezium.database.ssl.truststore.password", Meaning: "its password"},
		{Names: "jdbc.properties.clientCertificateKeyStoreUrl debezium.database.ssl.keystore", Meaning: "a file with the client's key and certificate"},
		{Names: "jdbc.properties.clientCertificateKeyStorePassword debezium.database.ssl.keystore.password", Meaning: "its password"},
		{Names: "jdbc.properties.trustCertificateKeyStoreType jdbc.properties.clientCertificateKeyStoreType", Words: "JKS PKCS12 PEM", Meaning: "not needed"},
	}},
	{Name: "postgres-tls", Block: "source", Only: postgres, Keys: []Key{
		{Names: "debezium.database.sslmode jdbc.properties.sslmode jdbc.properties.sslMode", Words: "disable allow prefer require verify-ca verify-full", Default: "prefer",
			Meaning: "if Debezium's and the driver's are set, the stricter wins"},
		{Names: "jdbc.properties.ssl", Kind: Boolean, Default: "false", Meaning: "without the driver's `sslmode`, `true` is `verify-full`"},
		{Names: "debezium.database.sslrootcert jdbc.properties.sslrootcert", Otherwise: "the system's", Meaning: "a file with the trusted CAs"},
		{Names: "debezium.database.sslkey jdbc.properties.sslkey", Meaning: "a file with the client's key"},
		{Names: "debezium.database.sslcert jdbc.properties.sslcert", Otherwise: "in the key's file", Meaning: "a file with the client's certificate"},
		{Names: "debezium.database.sslpassword jdbc.properties.sslpassword", Meaning: "the key's password"},
	}},

	{Name: "idle", Block: "source", Verdict: Idle, Keys: []Key{
		{Names: "server-time-zone", Meaning: "times are read in UTC"},
		{Names: "connect.max-retries", Meaning: "the daemon [has its own retries](runbook.md#failures-and-retries)"},
		{Names: "scan.snapshot.fetch.size chunk-meta.group.size chunk-key.even-distribution.factor.upper-bound chunk-key.even-distribution.factor.lower-bound " +
			"split-key.even-distribution.factor.upper-bound split-key.even-distribution.factor.lower-bound scan.incremental.close-idle-reader.enabled " +
			"scan.incremental.snapshot.chunk.key-column scan.incremental.snapshot.unbounded-chunk-first.enabled scan.incremental.snapshot.backfill.skip",
			Meaning: "they tune Flink's copy"},
		{Names: "debezium.snapshot.locking.mode debezium.snapshot.fetch.size debezium.max.* debezium.min.row.* debezium.poll.* debezium.connect.* " +
			"debezium.heartbeat.* debezium.database.history.*", Meaning: "they tune Debezium"},
		{Names: "debezium.decimal.handling.mode debezium.bigint.unsigned.handling.mode", Words: "precise", Meaning: "numbers are always exact"},
		{Names: "jdbc.properties.*", Meaning: "they tune Java's driver"},
	}},
	{Name: "idle", Block: "source", Only: mysql, Verdict: Idle, Keys: []Key{
		{Names: "scan.newly-added-table.enabled scan.binlog.newly-added-table.enabled scan.parse.online.schema.changes.enabled include-comments.enabled", Meaning: "all are always on"},
		{Names: "use.legacy.json.format", Meaning: "JSON is the server's own text"},
	}},
	{Name: "idle", Block: "source", Only: postgres, Verdict: Idle, Keys: []Key{
		{Names: "heartbeat.interval scan.lsn-commit.checkpoints-num-delay", Meaning: "the slot moves on at each checkpoint, also while the tables are idle"},
	}},

	{Name: "refused", Block: "source", Verdict: Refused, Keys: []Key{
		{Names: "jdbc.properties.sessionVariables debezium.*", Meaning: "they could change the result"},
	}},
	{Name: "refused", Block: "source", Only: postgres, Verdict: Refused, Keys: []Key{
		{Names: "jdbc.properties.options", Meaning: "it could change the result"},
		{Names: "jdbc.properties.ssl* jdbc.properties.channelBinding jdbc.properties.gssEncMode jdbc.properties.requireAuth",
			Meaning: "without them the connection could be less protected than was asked for"},
	}},
}
