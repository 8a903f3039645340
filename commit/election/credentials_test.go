package election

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
)

type authority struct {
	certificate *x509.Certificate
	key         ed25519.PrivateKey
}

func newAuthority(t *testing.T) authority {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "CA"}, IsCA: true, BasicConstraintsValid: true}
	return authority{}.sign(t, template)
}

func (a authority) sign(t *testing.T, template *x509.Certificate) authority {
	public, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	template.NotAfter = time.Now().Add(time.Hour)
	if a.key == nil {
		a = authority{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, public, a.key)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	return authority{certificate, key}
}

// issue writes a node's files, in which it trusts trusted.
func (a authority) issue(t *testing.T, ip string, trusted authority) *config.ClusterTLS {
	leaf, dir := a.sign(t, &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(ip)}}), t.TempDir()
	key, err := x509.MarshalPKCS8PrivateKey(leaf.key)
	must(t, err)
	write := func(name, kind string, der []byte) string {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	return &config.ClusterTLS{
		CertificateFile: write("node.pem", "CERTIFICATE", leaf.certificate.Raw), KeyFile: write("key.pem", "PRIVATE KEY", key),
		CAFile: write("ca.pem", "CERTIFICATE", trusted.certificate.Raw),
	}
}

func TestOnlyNodesWithTheSameCredentialsTalk(t *testing.T) {
	ours, theirs := newAuthority(t), newAuthority(t)
	secret := config.Cluster{Secret: config.NewSecret("the secret of this cluster")}
	certified := config.Cluster{TLS: ours.issue(t, "127.0.0.1", ours)}
	otherCA, otherHost := config.Cluster{TLS: theirs.issue(t, "127.0.0.1", ours)}, config.Cluster{TLS: ours.issue(t, "127.0.0.2", ours)}
	for name, c := range map[string]struct {
		server, client config.Cluster
		talk           bool
	}{
		"one secret":             {secret, secret, true},
		"one CA":                 {certified, config.Cluster{TLS: ours.issue(t, "127.0.0.1", ours)}, true},
		"another secret":         {secret, config.Cluster{Secret: config.NewSecret("the secret of another")}, false},
		"a client without TLS":   {secret, config.Cluster{}, false},
		"a server without TLS":   {config.Cluster{}, secret, false},
		"a client of another CA": {certified, otherCA, false},
		"a server of another CA": {otherCA, certified, false},
		"a client of no node":    {certified, otherHost, false},
		"a server of no node":    {otherHost, certified, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "a", "b")
			server, client := r.settings("a"), r.settings("b")
			server.Secret, server.TLS, client.Secret, client.TLS = c.server.Secret, c.server.TLS, c.client.Secret, c.client.TLS
			r.startWith(server)
			peers, err := NewPeers("shop", client)
			must(t, err)
			var answer string
			if err := peers.Report(t.Context(), "a", &answer); (err == nil) != c.talk || (answer == "a") != c.talk {
				t.Fatalf("got %q, %v", answer, err)
			}
		})
	}
}

// A client with the wrong secret gives up first, so the server's own check needs one that does not.
func TestTheServerChecksTheSecretToo(t *testing.T) {
	r := newRig(t, "a", "b")
	server, client := r.settings("a"), r.settings("b")
	server.Secret, client.Secret = config.NewSecret("the secret of this cluster"), config.NewSecret("the secret of another")
	r.startWith(server)
	peers, err := NewPeers("shop", client)
	must(t, err)
	trusting, err := peers.credentials(nil)
	must(t, err)
	trusting.VerifyConnection = nil
	peers.credentials = func([]string) (*tls.Config, error) { return trusting, nil }
	if err := peers.Report(t.Context(), "a", new(string)); err == nil {
		t.Fatal("the server answered")
	}
}

func TestAnAddressOfAnotherNodeOrPipelineIsRefused(t *testing.T) {
	r := newRig(t, "a", "b")
	r.start("a")
	r.members["b"] = r.members["a"]
	for pipeline, node := range map[string]string{"shop": "b", "other": "a"} {
		peers, err := NewPeers(pipeline, r.settings("b"))
		must(t, err)
		if err := peers.Report(t.Context(), node, new(string)); err == nil || !strings.Contains(err.Error(), `the node "a" of the pipeline "shop"`) {
			t.Errorf("%s of %s: %v", node, pipeline, err)
		}
	}
}
