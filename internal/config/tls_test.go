package config

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTLSModes(t *testing.T) {
	// Its certificate is its own CA, and is for example.com.
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	path := writeFile(t, "my ca.pem", string(certificate))
	ca := "\n  " + authoritiesKey + ": file://" + strings.ReplaceAll(path, " ", "%20")
	root := "\n  " + postgresAuthoritiesKey + ": " + path

	type tlsCase struct{ host, keys, want string }
	mysql := []tlsCase{
		{"db", "port: 3306", "optional"},
		{"db", "jdbc.properties.useSSL: true", "optional"},
		{"db", "jdbc.properties.useSSL: false", "plain"},
		{"db", "jdbc.properties.sslMode: disabled", "plain"},
		{"db", "debezium.database.ssl.mode: disabled", "plain"},
		{"db", "jdbc.properties.requireSSL: true", "connects"},
		{"db", "jdbc.properties.useSSL: false\n  debezium.database.ssl.mode: required", "connects"},
		{"db", "jdbc.properties.verifyServerCertificate: true", "refuses"},
		{"db", "jdbc.properties.sslMode: VERIFY_CA", "refuses"},
		{"db", "jdbc.properties.sslMode: VERIFY_CA" + ca, "connects"},
		{"db", "jdbc.properties.sslMode: VERIFY_IDENTITY" + ca, "refuses"},
		{"example.com", "jdbc.properties.sslMode: VERIFY_IDENTITY", "refuses"},
		{"example.com", "jdbc.properties.sslMode: VERIFY_IDENTITY" + ca, "connects"},
	}
	postgres := []tlsCase{
		{"db", "port: 5432", "optional"},
		{"db", "debezium.database.sslmode: disable", "plain"},
		{"db", "debezium.database.sslmode: allow", "optional"},
		{"db", "jdbc.properties.sslMode: require", "connects"},
		{"db", "jdbc.properties.sslmode: require\n  debezium.database.sslmode: disable", "connects"},
		{"db", "debezium.database.sslmode: verify-ca", "refuses"},
		{"db", "debezium.database.sslmode: verify-ca" + root, "connects"},
		{"db", "debezium.database.sslmode: verify-full" + root, "refuses"},
		{"db", "jdbc.properties.ssl: true" + root, "refuses"},
		{"example.com", "jdbc.properties.sslmode: verify-full\n  jdbc.properties.sslrootcert: " + path, "connects"},
	}
	check := func(with func(...string) string, cases []tlsCase) {
		for _, c := range cases {
			source := mustLoad(t, strings.Replace(with(c.keys), "hostname: db", "hostname: "+c.host, 1)).Source
			if got := behavior(t, source, server.Listener.Addr().String()); got != c.want {
				t.Errorf("%s with %q %s, want %s", c.host, c.keys, got, c.want)
			}
		}
	}
	check(withSource, mysql)
	check(withPostgres, postgres)
}

func behavior(t *testing.T, source Source, address string) string {
	t.Helper()
	if source.TLS == nil {
		return "plain"
	}
	connection, err := tls.Dial("tcp", address, source.TLS)
	if err != nil {
		return "refuses"
	}
	if err := connection.Close(); err != nil {
		t.Fatal(err)
	}
	if source.TLSOptional {
		return "optional"
	}
	return "connects"
}
