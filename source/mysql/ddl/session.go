package ddl

// Session is what decided how the server read a statement.
type Session struct {
	MariaDB bool
	// Version is the server's, as version comments give it: 80403 for 8.4.3.
	Version int
	SQLMode Mode
	// Charset names the client's character set, and LiteralCharset that of the connection, which literals pass through.
	Charset, LiteralCharset string
	// Database is the default database, in UTF-8.
	Database string
	// DefaultCollations has the collation of each charset that is named without one.
	DefaultCollations map[string]string
	// ImplicitTimestamps says that explicit_defaults_for_timestamp was off, or is not known to have been on.
	ImplicitTimestamps bool
	// TimeZone is set if the statement made use of one. It is UTC for a system zone that is.
	TimeZone string
}

// hasOwnGrammar reports whether types and calls mean other things than they usually do.
func (s *Session) hasOwnGrammar() bool { return s.MariaDB && s.SQLMode&modesWithOwnTypes != 0 }

// Mode is a value of sql_mode.
type Mode uint64

// The bits that matter to a definition or to the values of a table that is rebuilt.
const (
	modeRealAsFloat           Mode = 1 << 0
	modeANSIQuotes            Mode = 1 << 2
	ModeNoUnsignedSubtraction Mode = 1 << 6
	modesWithOwnTypes         Mode = 1<<9 | 1<<12 // MariaDB's ORACLE and MAXDB
	modeNoBackslashEscapes    Mode = 1 << 20
	ModesStrict               Mode = 1<<21 | 1<<22
	ModePadChar               Mode = 1 << 31
	// ModesOfFractions has MySQL's TIME_TRUNCATE_FRACTIONAL and MariaDB's TIME_ROUND_FRACTIONAL.
	ModesOfFractions Mode = 1<<32 | 1<<34
)
