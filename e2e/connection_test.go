package e2e_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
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
		"postgres":            {flavor: testbed.Postgres},
		"mysql without GTIDs": {testbed.MySQL, []string{"--gtid-mode=OFF", "--enforce-gtid-consistency=OFF"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bank := bank{server.flavor, 5000}
			m := newMirror(t, startShop(t, server.flavor, bank.schema(), server.flags...),
				testbed.Settings{"daemon/checkpoint.interval": "200ms"})
			load := bank.open(m)
			daemon := m.startDaemon()
			m.awaitStreaming(daemon)

			for range 3 {
				killLogConnection(m, daemon)
				m.awaitSnapshots(daemon, "accounts", 3)
			}
			m.source.Restart(t)
			m.awaitSnapshots(daemon, "accounts", 3)
			m.exec(testbed.Pick(server.flavor, "FLUSH BINARY LOGS", "RESET ROLE; SELECT pg_switch_wal()"))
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

func killLogConnection(m *mirror, daemon *testbed.Command) {
	m.t.Helper()
	m.must(daemon.Await(func() error {
		return m.source.RunScript(testbed.Pick(m.source.Flavor,
			`SELECT MAX(id) INTO @dump FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%';
			KILL @dump;`,
			// With no connection to end, this divides by zero.
			"RESET ROLE; SELECT 1 / count(pg_terminate_backend(active_pid)) FROM pg_replication_slots"))
	}))
}

func TestServerThatRequiresTLS(t *testing.T) {
	onEach(t, mysqls, func(t *testing.T, flavor testbed.Flavor) {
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

func TestPostgresIsVerifiedOverTLS(t *testing.T) {
	t.Parallel()
	m := newMirror(t, startShop(t, testbed.Postgres, notesTable), nil)
	certificate, key := selfSignedCertificate(t)
	for name, file := range map[string]string{"server.crt": certificate, "server.key": key} {
		content, err := os.ReadFile(file)
		m.must(err)
		m.must(m.source.WriteFile(name, content))
	}
	m.must(m.source.WriteFile("pg_hba.conf", []byte("host all postgres samehost trust\nhostssl all all samehost scram-sha-256\n")))
	m.source.Restart(t, "--ssl=on")

	const mode, root, host = "source/debezium.database.sslmode", "source/debezium.database.sslrootcert", "source/hostname"
	verified := testbed.Settings{mode: "verify-full", root: certificate, host: m.source.Host}
	unrelated, _ := selfSignedCertificate(t)
	for cause, mistake := range map[string]testbed.Settings{
		"no encryption": {mode: "disable"}, "certificate": {root: unrelated}, "certificate.*localhost": {host: "localhost"},
	} {
		m.must(m.Configure(verified))
		m.must(m.Configure(mistake))
		assertExplains(t, m.expectExit(testbed.ExitFailed, "run", m.File, "--until-caught-up"), cause)
	}

	m.must(m.Configure(verified))
	m.catchUp()
	m.exec("UPDATE notes SET body = 'streamed' WHERE id = 1")
	m.catchUp()
	m.assertEqual("notes")
	m.assertCopiedOnce()
}

func selfSignedCertificate(t *testing.T) (certificateFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testbed.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test server"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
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
