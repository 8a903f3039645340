package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/status"
)

const (
	fetchTimeout   = 2 * time.Second
	maxReportBytes = 64 << 20
)

// FetchStatus asks the daemon that listens on an address for its report. The caller checks
// that the report is of the pipeline it means, since another may hold the address.
func FetchStatus(ctx context.Context, listen string) (status.Report, error) {
	report, err := fetchStatus(ctx, listen)
	if err != nil {
		return status.Report{}, fmt.Errorf("ask the daemon at %s: %w", listen, err)
	}
	return report, nil
}

func fetchStatus(ctx context.Context, listen string) (report status.Report, err error) {
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return report, err
	}
	// Go listens on both families for any wildcard, so IPv4's loopback reaches all of them.
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	target := url.URL{Scheme: "http", Host: net.JoinHostPort(host, port), Path: statusPath}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return report, err
	}
	// A bare transport uses no proxy and follows no redirect.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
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
