package main

import (
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
	"github.com/cdc-sinkd/cdc-sinkd/internal/pipeline"
)

const (
	passwordVariable = "MYSQL_PASSWORD"
	urlForm          = "mysql://user:password@host:port/database"
)

func newInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init URL",
		Short: "Print a pipeline file for a database",
		Long: `Print a pipeline file that mirrors every table of a database.

URL is ` + urlForm + `, or the same with mariadb://.
The password, the port and the database are optional. Without a database, init
connects to the server and names all of its databases but the system's.

The file never holds the password. It reads the variable ` + passwordVariable + `,
as does init when the URL has no password.`,
		Example: `  cdc-sinkd init mysql://cdc@127.0.0.1:3306/shop > shop.yaml
  MYSQL_PASSWORD=... cdc-sinkd init mariadb://cdc@127.0.0.1 > all.yaml`,
		Args: argumentsOfUse,
		RunE: func(command *cobra.Command, args []string) error { return printPipelineFile(command, args[0]) },
	}
}

func printPipelineFile(command *cobra.Command, address string) error {
	source, name, err := parseSourceURL(address)
	if err != nil {
		return err
	}
	databases := []string{name}
	if name == "" {
		if databases, err = pipeline.Databases(command.Context(), source); err != nil {
			return err
		}
		if len(databases) == 0 {
			return fmt.Errorf("%s sees no database on %s but the system's; create one, or grant the account SELECT on it", source.User, source.Host)
		}
		name = source.Host
	}
	if _, err := io.WriteString(command.OutOrStdout(), pipelineFile(source, name, databases)); err != nil {
		return err
	}
	if _, isSet := os.LookupEnv(passwordVariable); !isSet {
		tell(command.ErrOrStderr(), "The file reads the password from "+passwordVariable+". Export that variable, then run `cdc-sinkd check` on the file.")
	}
	return nil
}

// parseSourceURL never quotes the URL, since a malformed one can have its password anywhere.
func parseSourceURL(address string) (source config.Source, database string, err error) {
	parsed, err := url.Parse(address)
	switch {
	case err == nil && strings.HasPrefix(parsed.Scheme, "postgres"):
		return source, "", usagef("Postgres is not supported in this version; write %s", urlForm)
	case err != nil, strings.Contains(parsed.EscapedPath()+parsed.RawQuery+parsed.Fragment, "@"):
		return source, "", usagef("the URL is malformed; write %s, and percent-encode any of / ? # %% @ and spaces in its parts, or leave the password to %s", urlForm, passwordVariable)
	case parsed.Scheme != "mysql" && parsed.Scheme != "mariadb" || parsed.Opaque != "":
		return source, "", usagef("the URL does not start with mysql:// or mariadb://; write %s", urlForm)
	case parsed.User.Username() == "" || parsed.Hostname() == "":
		return source, "", usagef("the URL lacks its user or its host; write %s", urlForm)
	case parsed.RawQuery != "" || parsed.Fragment != "":
		return source, "", usagef("the URL takes no options; remove them, and set TLS and the like in the printed file")
	case strings.Contains(strings.Trim(parsed.EscapedPath(), "/"), "/"):
		return source, "", usagef("the URL's path is more than a database; write %s, and choose tables in the printed file", urlForm)
	}
	var port uint64
	if parsed.Port() != "" {
		if port, err = strconv.ParseUint(parsed.Port(), 10, 16); err != nil || port == 0 {
			return source, "", usagef("the URL's port is out of range; write a number from 1 to 65535")
		}
	}
	password, hasPassword := parsed.User.Password()
	if !hasPassword {
		password = os.Getenv(passwordVariable)
	}
	source = config.NewSource(config.MySQL, parsed.Hostname(), int(port), parsed.User.Username(), config.NewSecret(password))
	return source, strings.Trim(parsed.Path, "/"), nil
}

func pipelineFile(source config.Source, name string, databases []string) string {
	patterns := make([]string, len(databases))
	for i, database := range databases {
		patterns[i] = config.QuoteName(database) + `.\.*`
	}
	return fmt.Sprintf(`# Try this file with "cdc-sinkd check FILE", then start it with "cdc-sinkd run FILE".
source:
  type: mysql # also for MariaDB
  hostname: %s
  port: %d
  username: %s
  password: ${env:%s} # or ${file:path}
  # Patterns of database.table, separated by commas. \.* is any text.
  # tables.exclude takes the same form.
  tables: %s
  # TLS is used if the server offers it. To insist, and to verify the server:
  # jdbc.properties.sslMode: VERIFY_IDENTITY
  # jdbc.properties.trustCertificateKeyStoreUrl: ca.pem

sink:
  type: paimon
  catalog.properties.metastore: filesystem
  # A relative path starts at the working directory.
  catalog.properties.warehouse: ./warehouse

pipeline:
  name: %s
  schema.change.behavior: evolve # the mirror follows DDL

# These are the defaults.
# daemon:
#   checkpoint.interval: 10s
#   memory: 512MiB
#   http.listen: 127.0.0.1:9470 # "off" for none
#   copy.max-rows-per-second: 0 # 0 is no limit
`, yamlValue(source.Host), source.Port, yamlValue(source.User), passwordVariable, yamlValue(strings.Join(patterns, ", ")), yamlValue(name))
}

var plainValue = regexp.MustCompile(`^\w([\w.\\*, -]*[\w*])?$`)

// yamlValue prefers the styles in which a pattern's backslashes stay single.
func yamlValue(text string) string {
	text = config.EscapeReferences(text)
	switch {
	case plainValue.MatchString(text):
		return text
	case strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }):
		return strconv.Quote(text)
	default:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
}
