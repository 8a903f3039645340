package e2e_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func TestDaemonOutlivesRestartsAndKilledConnections(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]struct {
		flavor testbed.Flavor
		flags  []string
	}{
		"mysql":               {flavor: testbed.MySQL},
		"mariadb":             {flavor: testbed.MariaDB},
		"mysql without GTIDs": {testbed.MySQL, []string{"--gtid-mode=OFF", "--enforce-gtid-consistency=OFF"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bank := bank{accounts: 5000}
			m := newMirror(t, startShop(t, server.flavor, bank.schema(), server.flags...),
				testbed.Settings{"daemon/checkpoint.interval": "200ms"})
			load := bank.open(m)
			daemon := m.startDaemon()
			m.awaitStreaming(daemon)

			for range 3 {
				killBinlogConnection(m, daemon)
				m.awaitSnapshots(daemon, "accounts", 3)
			}
			m.source.Restart(t)
			m.awaitSnapshots(daemon, "accounts", 3)
			m.exec("FLUSH BINARY LOGS")
			m.awaitSnapshots(daemon, "accounts", 3)

			// A new process has only the recorded position to go on.
			m.crash(daemon)
			daemon = m.startDaemon()
			m.awaitSnapshots(daemon, "accounts", 1)
			m.must(load.Stop())
			m.awaitEqual(daemon, "accounts")
			m.must(daemon.Terminate())
			bank.audit(m)
			m.assertCopiedOnce()
		})
	}
}

func killBinlogConnection(m *mirror, daemon *testbed.Command) {
	m.t.Helper()
	m.must(daemon.Await(func() error {
		return m.source.RunScript(`SELECT MAX(id) INTO @dump FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%';
			KILL @dump;`)
	}))
}

func TestServerThatRequiresTLS(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testbed.Flavor) {
		certificate, key := selfSignedCertificate(t)
		m := newMirror(t, startShop(t, flavor, notesTable, "--ssl-cert="+certificate, "--ssl-key="+key), nil)
		root := m.source.Connect(t) // in plain text, so it has to be open beforehand
		asRoot := func(statement string) {
			_, err := root.Execute(statement)
			m.must(err)
		}
		asRoot("SET GLOBAL require_secure_transport = ON")

		m.must(m.Configure(testbed.Settings{"source/jdbc.properties.sslMode": "DISABLED"}))
		m.expectExit(testbed.ExitFailed, "run", m.File, "--until-caught-up")
		m.must(m.Configure(testbed.Settings{"source/jdbc.properties.sslMode": "VERIFY_IDENTITY"}))
		m.expectExit(testbed.ExitFailed, "run", m.File, "--until-caught-up")

		m.must(m.Configure(testbed.Settings{"source/jdbc.properties.sslMode": "REQUIRED"}))
		m.catchUp()
		asRoot("UPDATE shop.notes SET body = 'streamed' WHERE id = 1")
		m.catchUp()

		asRoot("SET GLOBAL require_secure_transport = OFF")
		m.assertEqual("notes")
		m.assertCopiedOnce()
	})
}

func selfSignedCertificate(t *testing.T) (certificateFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testbed.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test server"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	testbed.Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	testbed.Must(t, err)

	write := func(kind string, der []byte) string {
		file := filepath.Join(t.TempDir(), "server.pem")
		testbed.Must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return file
	}
	return write("CERTIFICATE", certificateDER), write("PRIVATE KEY", keyDER)
}
