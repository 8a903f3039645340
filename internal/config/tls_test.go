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
	ca := "\n  " + authoritiesKey + ": file://" + strings.ReplaceAll(writeFile(t, "my ca.pem", string(certificate)), " ", "%20")

	for _, c := range []struct{ host, keys, want string }{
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
	} {
		source := mustLoad(t, strings.Replace(withSource(c.keys), "hostname: db", "hostname: "+c.host, 1)).Source
		if got := behavior(t, source, server.Listener.Addr().String()); got != c.want {
			t.Errorf("%s with %q %s, want %s", c.host, c.keys, got, c.want)
		}
	}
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
