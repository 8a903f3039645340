package main

import (
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
)

const (
	mysqlURLForm    = "mysql://user:password@host:port/database"
	postgresURLForm = "postgres://user:password@host:port/database"
)

// sourceURL is the argument of init.
type sourceURL struct {
	source config.Source
	// database is empty for all of a MySQL server.
	database             string
	sslmode, sslrootcert string
}

// parseSourceURL never quotes the URL, since a malformed one can have its password anywhere.
func parseSourceURL(text string) (address sourceURL, err error) {
	var kind, form string
	switch scheme, _, _ := strings.Cut(strings.ToLower(text), "://"); scheme {
	case "mysql", "mariadb":
		kind, form = config.MySQL, mysqlURLForm
	case "postgres", "postgresql":
		kind, form = config.Postgres, postgresURLForm
	default:
		return address, usagef("the URL does not start with mysql://, mariadb:// or postgres://; write %s or %s", mysqlURLForm, postgresURLForm)
	}
	parsed, err := url.Parse(text)
	switch {
	case err != nil, strings.Contains(parsed.EscapedPath()+parsed.RawQuery+parsed.Fragment, "@"):
		return address, usagef("the URL is malformed; write %s, and percent-encode any of / ? # %% @ and spaces in its parts, or leave the password to %s",
			form, config.PasswordVariable(kind))
	case parsed.User.Username() == "" || parsed.Hostname() == "":
		return address, usagef("the URL lacks its user or its host; write %s", form)
	case kind == config.MySQL && (parsed.RawQuery != "" || parsed.Fragment != ""):
		return address, usagef("the URL takes no options; remove them, and set TLS and the like in the printed file")
	case strings.Contains(strings.Trim(parsed.EscapedPath(), "/"), "/"):
		return address, usagef("the URL's path is more than a database; write %s, and choose tables in the printed file", form)
	}
	var port uint64
	if parsed.Port() != "" {
		if port, err = strconv.ParseUint(parsed.Port(), 10, 16); err != nil || port == 0 {
			return address, usagef("the URL's port is out of range; write a number from 1 to 65535")
		}
	}
	password, hasPassword := parsed.User.Password()
	if !hasPassword {
		password = os.Getenv(config.PasswordVariable(kind))
	}
	address.source = config.NewSource(kind, parsed.Hostname(), int(port), parsed.User.Username(), config.NewSecret(password))
	address.database = strings.Trim(parsed.Path, "/")
	if kind == config.Postgres {
		err = address.completeForPostgres(parsed)
	}
	return address, err
}

func (a *sourceURL) completeForPostgres(parsed *url.URL) error {
	a.source.Database, a.source.Slot = a.database, config.SlotNameFor(a.database)
	options, err := url.ParseQuery(parsed.RawQuery)
	a.sslmode, a.sslrootcert = options.Get("sslmode"), options.Get("sslrootcert")
	options.Del("sslmode")
	options.Del("sslrootcert")
	switch {
	case a.database == "":
		return usagef("the URL lacks its database, and a Postgres pipeline mirrors one; write %s", postgresURLForm)
	case err != nil || len(options) > 0 || parsed.Fragment != "":
		return usagef("the URL takes only the options sslmode and sslrootcert; remove the others")
	case a.sslmode == "" && a.sslrootcert != "":
		return usagef("the URL's sslrootcert needs sslmode; add sslmode=verify-full")
	case a.sslmode == "":
		return nil
	}
	if err := a.source.SetPostgresTLS(a.sslmode, a.sslrootcert); err != nil {
		return usagef("the URL's %v", err)
	}
	return nil
}
