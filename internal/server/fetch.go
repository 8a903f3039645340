package server

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
	"github.com/cdc-sinkd/cdc-sinkd/internal/status"
)

const (
	fetchTimeout   = 2 * time.Second
	maxReportBytes = 64 << 20
)

// FetchStatus asks the daemon that listens on an address for its report. The caller checks
// that the report is of the pipeline it means, since another may hold the address.
func FetchStatus(ctx context.Context, settings config.HTTP) (status.Report, error) {
	report, err := fetchStatus(ctx, settings)
	if err != nil {
		return status.Report{}, fmt.Errorf("ask the daemon at %s: %w", settings.Listen, err)
	}
	return report, nil
}

func fetchStatus(ctx context.Context, settings config.HTTP) (report status.Report, err error) {
	host, port, err := net.SplitHostPort(settings.Listen)
	if err != nil {
		return report, err
	}
	// Go listens on both families for any wildcard, so IPv4's loopback reaches all of them.
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	target := url.URL{Scheme: "http", Host: net.JoinHostPort(host, port), Path: statusPath}
	// A bare transport uses no proxy and follows no redirect.
	transport := &http.Transport{DisableKeepAlives: true}
	if settings.CertificateFile != "" {
		target.Scheme = "https"
		if transport.TLSClientConfig, err = trustOnly(settings); err != nil {
			return report, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return report, err
	}
	if token := settings.Token.Reveal(); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return report, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return report, fmt.Errorf("it answered with HTTP status %d", response.StatusCode)
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxReportBytes)).Decode(&report)
	return report, err
}

// trustOnly accepts the file's own certificate, which need not name the address that reaches it from here.
func trustOnly(settings config.HTTP) (*tls.Config, error) {
	own, err := tls.LoadX509KeyPair(settings.CertificateFile, settings.KeyFile)
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection is stricter
		VerifyConnection: func(state tls.ConnectionState) error {
			if !state.PeerCertificates[0].Equal(own.Leaf) {
				return errors.New("it has another certificate than daemon.http.tls.certificate")
			}
			return nil
		},
	}, err
}
