package server

import (
	"errors"
	"io"
	"net"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/cdc-sinkd/cdc-sinkd/internal/status"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var report = status.Report{Pipeline: "shop", Checkpoint: 7, Tables: []status.Table{{Source: "shop.orders", State: "streaming"}}}

func start(t *testing.T, ready func() bool) *Server {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewGauge(prometheus.GaugeOpts{Name: "cdc_sinkd_lag_seconds"}))
	s, err := Start(Options{Listen: "127.0.0.1:0", Gatherer: registry, Status: func() status.Report { return report }, Ready: ready})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func expect(t *testing.T, s *Server, method, path string, wantCode int, wantText string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+s.Address()+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		t.Fatal(err)
	}
	if response.StatusCode != wantCode || !strings.Contains(string(body), wantText) {
		t.Errorf("%s %s = %d %q, want %d with %q", method, path, response.StatusCode, body, wantCode, wantText)
	}
}

func TestRoutes(t *testing.T) {
	var ready atomic.Bool
	s := start(t, ready.Load)
	expect(t, s, "GET", "/healthz", 200, "ok")
	expect(t, s, "GET", "/readyz", 503, "not ready")
	ready.Store(true)
	expect(t, s, "GET", "/readyz", 200, "ok")
	expect(t, s, "GET", "/metrics", 200, "cdc_sinkd_lag_seconds 0")
	expect(t, s, "GET", "/api/v1/status", 200, `"checkpoint":7`)
	expect(t, s, "GET", "/nothing", 404, "")
	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/api/v1/status"} {
		expect(t, s, "HEAD", path, 200, "")
		expect(t, s, "POST", path, 405, "")
	}
}

func TestFetchStatusReadsAWildcardAsLoopback(t *testing.T) {
	_, port, err := net.SplitHostPort(start(t, nil).Address())
	if err != nil {
		t.Fatal(err)
	}
	for _, host := range []string{"127.0.0.1", "", "0.0.0.0", "::"} {
		got, err := FetchStatus(t.Context(), net.JoinHostPort(host, port))
		if err != nil || !reflect.DeepEqual(got, report) {
			t.Errorf("host %q: got %+v, %v", host, got, err)
		}
	}
}

func TestATakenAddressNamesTheKey(t *testing.T) {
	_, err := Start(Options{Listen: start(t, nil).Address()})
	if !errors.Is(err, syscall.EADDRINUSE) || !strings.Contains(err.Error(), "daemon.http.listen") {
		t.Fatalf("got %v", err)
	}
}
