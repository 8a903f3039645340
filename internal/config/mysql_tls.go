package config

import (
	"crypto/x509"
	"slices"
	"strings"
)

var mysqlTLSModes = []string{"DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"}

const (
	debeziumTLSModeKey = "debezium.database.ssl.mode"
	authoritiesKey     = "jdbc.properties.trustCertificateKeyStoreUrl"
	conversionFix      = "convert the store with `keytool -list -rfc -keystore STORE > ca.pem`, and name that file under " + authoritiesKey
)

func readMySQLTLS(b *block) (tlsMode, *x509.CertPool) {
	driver, debezium := readDriverTLSMode(b), b.take(debeziumTLSModeKey)
	mode := stricterMode(driver, debezium, debezium.mysqlTLSMode())
	authorities := readAuthorities(b.take(authoritiesKey), mode, "jdbc.properties.sslMode to VERIFY_CA or VERIFY_IDENTITY", conversionFix)
	storeType := b.take("jdbc.properties.trustCertificateKeyStoreType")
	if text, ok := storeType.text(); ok && !strings.EqualFold(text, "PEM") {
		storeType.rejectValue("is not supported", conversionFix+", without this key")
	}
	b.refuseUnbuilt(conversionFix, "debezium.database.ssl.truststore*")
	b.refuseUnbuilt(clientCertificateFix,
		"jdbc.properties.clientCertificateKeyStore*", "debezium.database.ssl.keystore*")
	return mode, authorities
}

func (e *entry) mysqlTLSMode() tlsMode {
	return tlsMode(slices.Index(mysqlTLSModes, e.choice("", mysqlTLSModes)))
}

// readDriverTLSMode follows Connector/J, where sslMode overrides the three older switches.
func readDriverTLSMode(b *block) tlsMode {
	const use, require, verify = "jdbc.properties.useSSL", "jdbc.properties.requireSSL", "jdbc.properties.verifyServerCertificate"
	if explicit := b.take("jdbc.properties.sslMode"); explicit != nil {
		for _, e := range b.takeAll(use, require, verify) {
			e.notice("is overridden by jdbc.properties.sslMode")
		}
		return explicit.mysqlTLSMode()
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
