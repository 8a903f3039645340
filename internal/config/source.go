package config

import (
	"math"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

const (
	defaultPort           = 3306
	defaultConnectTimeout = 30 * time.Second
	defaultHeartbeat      = 30 * time.Second
	defaultMaxConnections = 20
)

// NewSource returns the settings of a MySQL source that has only its address and account.
// A port of 0 stands for the default.
func NewSource(host string, port int, user string, password Secret) Source {
	if port == 0 {
		port = defaultPort
	}
	return Source{
		Type: "mysql", Host: host, Port: port, User: user, Password: password,
		ConnectTimeout: defaultConnectTimeout, Heartbeat: defaultHeartbeat, MaxConnections: defaultMaxConnections,
		TinyIntOneIsBoolean: true, TLS: newTLSConfig(tlsPreferred, host, nil), TLSOptional: true,
	}
}

func readSource(b *block) Source {
	kind := b.require("type", "add type: mysql, which is also for MariaDB")
	if kind != nil && kind.choice("", []string{"mysql"}, "postgres") == "" {
		// Another type has other keys, and faults about them would only bury this one.
		return Source{}
	}
	host := readHost(b.require("hostname", "add the server's name or address"))
	port := b.take("port").integer(defaultPort, 1, math.MaxUint16)
	user := b.require("username", "add the account's name").nonEmpty("")
	password, _ := b.require("password", "add password: ${env:MYSQL_PASSWORD}, or password: '' for none").text()

	s := NewSource(host, int(port), user, NewSecret(password))
	s.Tables = readSelector(b)
	s.ServerID = readServerID(b.take("server-id"))
	s.ConnectTimeout = b.take("connect.timeout").duration(s.ConnectTimeout, 250*time.Millisecond)
	s.Heartbeat = readHeartbeat(b.take("heartbeat.interval"))
	s.MaxConnections = int(b.take("connection.pool.size").integer(defaultMaxConnections, 1, 10_000))
	s.TinyIntOneIsBoolean = readTinyIntOne(b)
	s.TLS, s.TLSOptional = readTLS(b, host)
	b.take("name") // a free label
	refuseUnbuiltSourceKeys(b)
	ignoreSourceTuning(b)
	b.refuseRest()
	return s
}

func readHost(e *entry) string {
	host := strings.TrimSpace(e.nonEmpty(""))
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return address.String()
	}
	if strings.ContainsAny(host, ":/@ \t\r\n") {
		// Not shown, since a URL may hold a password.
		e.reject("is not a bare host name or address", "leave out any scheme and account, and give the port under port")
	}
	return host
}

func readSelector(b *block) Selector {
	tables := b.require("tables", `add the tables to mirror, as in tables: shop.\.*`)
	var s Selector
	var writtenTables, writtenExclude string
	if text := tables.nonEmpty(""); text != "" {
		s.included, writtenTables = readPatterns(tables, text), tables.valueNode.Value
	}
	exclude := b.take("tables.exclude")
	if text, ok := exclude.text(); ok {
		s.excluded, writtenExclude = readPatterns(exclude, text), exclude.valueNode.Value
	}
	s.description = describeSelector(writtenTables, writtenExclude)
	return s
}

func readPatterns(e *entry, text string) []pattern {
	patterns, err := parsePatterns(text)
	switch {
	case err != nil:
		e.rejectWith(err)
	case len(patterns) == 0 && e.key == "tables":
		e.reject("holds no pattern", patternFix)
	case shellWildcard.MatchString(text):
		e.notice(`has a * that only repeats the character before it; for any text, write \.*`)
	}
	return patterns
}

func readServerID(e *entry) uint32 {
	text, ok := e.text()
	if !ok {
		return 0
	}
	firstText, lastText, isRange := strings.Cut(text, "-")
	if !isRange {
		lastText = firstText
	}
	first, firstErr := strconv.ParseUint(strings.TrimSpace(firstText), 10, 32)
	last, lastErr := strconv.ParseUint(strings.TrimSpace(lastText), 10, 32)
	if firstErr != nil || lastErr != nil || first == 0 || last < first {
		e.rejectValue("is not a server id", "write a number from 1 to 4294967295, or a range such as 5400-5404")
	}
	return uint32(first)
}

func readHeartbeat(e *entry) time.Duration {
	interval := e.duration(defaultHeartbeat, 0)
	if interval == 0 {
		e.notice("cannot turn heartbeats off, since they reveal a dead connection; they come every " + defaultHeartbeat.String())
		return defaultHeartbeat
	}
	return interval
}

func readTinyIntOne(b *block) bool {
	own, driver := b.take("treat-tinyint1-as-boolean.enabled"), b.take("jdbc.properties.tinyInt1isBit")
	driverSays := driver.boolean(true)
	isBoolean := own.boolean(driverSays)
	if driver != nil && isBoolean != driverSays {
		driver.refuse(driver.name()+" contradicts "+own.name(), "keep one of the two")
	}
	return isBoolean
}

func refuseUnbuiltSourceKeys(b *block) {
	b.take("scan.startup.mode").choice("", []string{"initial"},
		"snapshot", "latest-offset", "earliest-offset", "timestamp", "specific-offset")
	b.refuseUnbuilt("remove it, and the pipeline starts with a copy of each table",
		"scan.startup.timestamp-millis", "scan.startup.specific-offset.*")
	b.take("schema-change.enabled").choice("", []string{"true"}, "false")
	b.refuseUnbuilt("remove it, since only a transform could use the metadata", "metadata.list")
	b.refuseUnbuilt("remove it, since session settings could change the values that are read", "jdbc.properties.sessionVariables")
}

func ignoreSourceTuning(b *block) {
	b.ignore(
		"server-time-zone", "connect.max-retries", "scan.snapshot.fetch.size", "chunk-meta.group.size",
		"chunk-key.even-distribution.factor.upper-bound", "chunk-key.even-distribution.factor.lower-bound",
		"split-key.even-distribution.factor.upper-bound", "split-key.even-distribution.factor.lower-bound",
		"scan.incremental.close-idle-reader.enabled", "scan.incremental.snapshot.chunk.size",
		"scan.incremental.snapshot.chunk.key-column", "scan.incremental.snapshot.unbounded-chunk-first.enabled",
		"scan.incremental.snapshot.backfill.skip", "scan.newly-added-table.enabled",
		"scan.binlog.newly-added-table.enabled", "scan.parse.online.schema.changes.enabled",
		"include-comments.enabled", "use.legacy.json.format",
		"debezium.snapshot.locking.mode", "debezium.snapshot.fetch.size", "debezium.max.*", "debezium.min.row.*",
		"debezium.poll.*", "debezium.connect.*", "debezium.heartbeat.*", "debezium.database.history.*",
	)
	for _, e := range b.takeAll("debezium.decimal.handling.mode", "debezium.bigint.unsigned.handling.mode") {
		e.choice("", []string{"precise"}, "double", "string", "long")
		e.ignore()
	}
	b.ignoreFamily("jdbc.properties.")
	b.refuseTypos(debeziumTLSModeKey)
	b.refuseUnbuilt("remove it, since this Debezium setting could change the result", "debezium.*")
}
