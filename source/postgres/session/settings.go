package session

// pinnedSettings undo the defaults that would change, hide or cut short what we read. Sent
// with the login, they outrank those of the role and the database, and survive a reload.
func pinnedSettings() map[string]string {
	return map[string]string{
		// The text forms of values and names.
		"client_encoding":       "UTF8",
		"DateStyle":             "ISO, MDY",
		"IntervalStyle":         "postgres",
		"TimeZone":              "UTC",
		"extra_float_digits":    "1",
		"bytea_output":          "hex",
		"xmlbinary":             "base64",
		"quote_all_identifiers": "off",

		// The meaning of our statements. Without row_security, a policy is an error, not a filter.
		"search_path":                 "pg_catalog",
		"row_security":                "off",
		"standard_conforming_strings": "on",
		"array_nulls":                 "on",
		"xmloption":                   "content",
		"transform_null_equals":       "off",

		"default_transaction_read_only":  "off",
		"default_transaction_isolation":  "read committed",
		"default_transaction_deferrable": "off",

		"statement_timeout":                   "0",
		"lock_timeout":                        "0",
		"idle_in_transaction_session_timeout": "0",
		"idle_session_timeout":                "0",

		// Our statements are too short to repay compiling or workers.
		"jit":                             "off",
		"max_parallel_workers_per_gather": "0",

		// With no timeouts, this is how the server frees the locks of a daemon that vanished.
		"tcp_keepalives_idle":     "15",
		"tcp_keepalives_interval": "5",
		"tcp_keepalives_count":    "4",
	}
}

// A server before this major version refuses a login that names transaction_timeout.
const transactionTimeoutSince = 17
