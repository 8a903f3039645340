package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// A tlsMode says how far a connection is protected. A larger one is stricter.
type tlsMode int

const (
	tlsUnset tlsMode = iota - 1
	tlsDisabled
	tlsPreferred
	tlsRequired
	tlsVerifyCA
	tlsVerifyIdentity
)

const clientCertificateFix = "use an account that needs no client certificate"

// stricterMode joins the settings that Flink CDC has for its copy and for its log. Neither may be weakened.
func stricterMode(driver tlsMode, debeziumEntry *entry, debezium tlsMode) tlsMode {
	switch {
	case driver == tlsUnset && debezium == tlsUnset:
		return tlsPreferred
	case driver != tlsUnset && debezium != tlsUnset && driver != debezium:
		debeziumEntry.notice("differs from the TLS mode of jdbc.properties; the stricter one applies to every connection")
	}
	return max(driver, debezium)
}

const pemFix = "name a local PEM file with the CA's certificate"

var errNoPEM = errors.New("holds no PEM certificate")

// readAuthorities returns nil, which stands for the system's, if the key is absent.
func readAuthorities(e *entry, mode tlsMode, verifyingSetting, formatFix string) *x509.CertPool {
	path := e.nonEmpty("")
	if path == "" {
		return nil
	}
	authorities, err := loadAuthorities(path)
	switch {
	case errors.Is(err, errNoPEM):
		e.rejectValue(err.Error(), formatFix)
	case err != nil:
		e.rejectValue(err.Error(), pemFix)
	case mode < tlsVerifyCA:
		e.notice("is not used, so the server is not verified; set " + verifyingSetting)
	}
	return authorities
}

// loadAuthorities takes a path or a file: URL. Its errors continue a sentence about that.
func loadAuthorities(path string) (*x509.CertPool, error) {
	if rest, isURL := strings.CutPrefix(path, "file:"); isURL {
		var err error
		if path, err = url.PathUnescape(strings.TrimPrefix(rest, "//")); err != nil {
			return nil, errors.New("is not a valid URL")
		}
	}
	content, err := readSmallFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(content) {
		return nil, errNoPEM
	}
	return authorities, nil
}

func (s *Source) setTLS(mode tlsMode, authorities *x509.CertPool) {
	s.TLS, s.TLSOptional = newTLSConfig(mode, s.Host, authorities), mode == tlsPreferred
}

func newTLSConfig(mode tlsMode, host string, authorities *x509.CertPool) *tls.Config {
	if mode == tlsDisabled {
		return nil
	}
	// Go's own verification includes the host name, which only the strictest mode asks for.
	config := &tls.Config{ServerName: host, RootCAs: authorities, InsecureSkipVerify: mode != tlsVerifyIdentity}
	if mode == tlsVerifyCA {
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, authorities) }
	}
	return config
}

func verifyChain(chain []*x509.Certificate, authorities *x509.CertPool) error {
	if len(chain) == 0 {
		return errors.New("tls: the server sent no certificate")
	}
	options := x509.VerifyOptions{Roots: authorities, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}
