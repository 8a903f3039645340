package election

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"

	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
)

// credentials gives the TLS settings for either end of a connection with one of the named nodes.
type credentials func(nodes []string) (*tls.Config, error)

func newCredentials(pipeline string, cluster *config.Cluster) (credentials, error) {
	switch {
	case cluster.Secret.Reveal() != "":
		return fromSecret(pipeline, cluster.Secret)
	case cluster.TLS != nil:
		return fromFiles(cluster), nil
	}
	return nil, nil
}

// mutualTLS leaves the other side's certificate to verify. TLS itself still proves that
// the other side has that certificate's key.
func mutualTLS(own tls.Certificate, verify func(chain []*x509.Certificate) error) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{own}, SessionTicketsDisabled: true,
		ClientAuth: tls.RequireAnyClientCert, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error { return verify(state.PeerCertificates) },
	}
}

// fromSecret gives all nodes one key, and accepts no other. Anyone who connects sees its public
// half and can try secrets against that, so the derivation is slow and salted.
func fromSecret(pipeline string, secret config.Secret) (credentials, error) {
	const iterations = 200_000
	seed, err := pbkdf2.Key(sha256.New, secret.Reveal(), []byte("cdc-sinkd cluster key 1 "+pipeline), iterations, ed25519.SeedSize)
	if err != nil {
		return nil, fmt.Errorf("derive the cluster's key: %w", err)
	}
	key := ed25519.NewKeyFromSeed(seed)
	public := key.Public().(ed25519.PublicKey)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, key)
	if err != nil {
		return nil, fmt.Errorf("make the cluster's certificate: %w", err)
	}
	settings := mutualTLS(tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}, func(chain []*x509.Certificate) error {
		if !public.Equal(chain[0].PublicKey) {
			return errors.New("the other side has another daemon.cluster.secret or daemon.id")
		}
		return nil
	})
	return func([]string) (*tls.Config, error) { return settings, nil }, nil
}

// fromFiles reads the files for each connection, so that renewed certificates need no restart.
// The other side must have a certificate for a node's host, since a CA may sign for strangers too.
func fromFiles(cluster *config.Cluster) credentials {
	return func(nodes []string) (*tls.Config, error) {
		own, authorities, err := cluster.TLS.Load()
		if err != nil {
			return nil, err
		}
		return mutualTLS(own, func(chain []*x509.Certificate) (err error) {
			options := x509.VerifyOptions{Roots: authorities, Intermediates: x509.NewCertPool()}
			for _, certificate := range chain[1:] {
				options.Intermediates.AddCert(certificate)
			}
			for _, node := range nodes {
				if options.DNSName, _, err = net.SplitHostPort(cluster.Peers[node]); err == nil {
					if _, err = chain[0].Verify(options); err == nil {
						break
					}
				}
			}
			return err
		}), nil
	}
}
