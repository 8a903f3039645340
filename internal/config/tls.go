package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/url"
	"slices"
	"strings"
)

// A tlsMode is one of MySQL's ssl-mode values. A larger one is stricter.
type tlsMode int

const (
	tlsUnset tlsMode = iota - 1
	tlsDisabled
	tlsPreferred
	tlsRequired
	tlsVerifyCA
	tlsVerifyIdentity
)

var tlsModeNames = []string{"DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"}

const (
	debeziumTLSModeKey = "debezium.database.ssl.mode"
	authoritiesKey     = "jdbc.properties.trustCertificateKeyStoreUrl"
	conversionFix      = "convert the store with `keytool -list -rfc -keystore STORE > ca.pem`, and name that file under " + authoritiesKey
)

func readTLS(b *block, host string) (config *tls.Config, isOptional bool) {
	mode := readDriverTLSMode(b)
	// Flink CDC has one setting for its copy and one for its log. Neither may be weakened.
	debezium := b.take(debeziumTLSModeKey)
	if other := debezium.tlsMode(); other != tlsUnset {
		if mode != tlsUnset && mode != other {
			debezium.notice("differs from the TLS mode of jdbc.properties; the stricter one applies to every connection")
		}
		mode = max(mode, other)
	}
	if mode == tlsUnset {
		mode = tlsPreferred
	}

	store := b.take(authoritiesKey)
	authorities := readAuthorities(store)
	if authorities != nil && mode < tlsVerifyCA {
		store.notice("is not used, so the server is not verified; set jdbc.properties.sslMode to VERIFY_CA or VERIFY_IDENTITY")
	}
	storeType := b.take("jdbc.properties.trustCertificateKeyStoreType")
	if text, ok := storeType.text(); ok && !strings.EqualFold(text, "PEM") {
		storeType.rejectValue("is not supported", conversionFix+", without this key")
	}
	b.refuseUnbuilt(conversionFix, "debezium.database.ssl.truststore*")
	b.refuseUnbuilt("use an account that needs no client certificate",
		"jdbc.properties.clientCertificateKeyStore*", "debezium.database.ssl.keystore*")
	return newTLSConfig(mode, host, authorities), mode == tlsPreferred
}

func (e *entry) tlsMode() tlsMode {
	return tlsMode(slices.Index(tlsModeNames, e.choice("", tlsModeNames)))
}

// readDriverTLSMode follows Connector/J, where sslMode overrides the three older switches.
func readDriverTLSMode(b *block) tlsMode {
	const use, require, verify = "jdbc.properties.useSSL", "jdbc.properties.requireSSL", "jdbc.properties.verifyServerCertificate"
	if explicit := b.take("jdbc.properties.sslMode"); explicit != nil {
		for _, e := range b.takeAll(use, require, verify) {
			e.notice("is overridden by jdbc.properties.sslMode")
		}
		return explicit.tlsMode()
	}
	useEntry := b.take(use)
	isUsed, isRequired, isVerified := useEntry.boolean(true), b.take(require).boolean(false), b.take(verify).boolean(false)
	switch {
	case !isUsed && (isRequired || isVerified):
		useEntry.reject("turns TLS off, but requireSSL or verifyServerCertificate asks for it", "replace the three with jdbc.properties.sslMode")
		return tlsUnset
	case !isUsed:
		return tlsDisabled
	case isVerified:
		return tlsVerifyCA
	case isRequired:
		return tlsRequired
	default:
		return tlsUnset
	}
}

// readAuthorities returns nil, which stands for the system's, if the key is absent.
func readAuthorities(e *entry) *x509.CertPool {
	path := e.nonEmpty("")
	if path == "" {
		return nil
	}
	if rest, isURL := strings.CutPrefix(path, "file:"); isURL {
		var err error
		if path, err = url.PathUnescape(strings.TrimPrefix(rest, "//")); err != nil {
			e.rejectValue("is not a valid URL", "write the file's path")
			return nil
		}
	}
	content, err := readSmallFile(path)
	if err != nil {
		e.rejectValue("cannot be read: "+err.Error(), "name a local PEM file with the CA's certificate")
		return nil
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(content) {
		e.rejectValue("holds no PEM certificate", conversionFix)
		return nil
	}
	return authorities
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
