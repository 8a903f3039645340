package server

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
	"github.com/cdc-sinkd/cdc-sinkd/internal/status"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var report = status.Report{Pipeline: "shop", Checkpoint: 7, Tables: []status.Table{{Source: "shop.orders", State: "streaming"}}}

func start(t *testing.T, ready func() bool) *Server {
	t.Helper()
	return startWith(t, config.HTTP{}, ready)
}

func startWith(t *testing.T, settings config.HTTP, ready func() bool) *Server {
	t.Helper()
	settings.Listen = "127.0.0.1:0"
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewGauge(prometheus.GaugeOpts{Name: "cdc_sinkd_lag_seconds"}))
	s, err := Start(Options{HTTP: settings, Gatherer: registry, Status: func() status.Report { return report }, Ready: ready})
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
	expect(t, s, "GET", "/", 200, "<title>cdc-sinkd</title>")
	expect(t, s, "GET", "/nothing", 404, "")
	expect(t, s, "GET", "/debug/pprof/", 404, "")
	expect(t, startWith(t, config.HTTP{Pprof: true}, nil), "GET", "/debug/pprof/goroutine?debug=1", 200, "goroutine profile")
	for _, path := range []string{"/", "/page.js", "/healthz", "/readyz", "/metrics", "/api/v1/status"} {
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
		got, err := FetchStatus(t.Context(), config.HTTP{Listen: net.JoinHostPort(host, port)})
		if err != nil || !reflect.DeepEqual(got, report) {
			t.Errorf("host %q: got %+v, %v", host, got, err)
		}
	}
}

func TestATakenAddressNamesTheKey(t *testing.T) {
	_, err := Start(Options{HTTP: config.HTTP{Listen: start(t, nil).Address()}})
	if !errors.Is(err, syscall.EADDRINUSE) || !strings.Contains(err.Error(), "daemon.http.listen") {
		t.Fatalf("got %v", err)
	}
}

func TestATokenGuardsAllButHealthAndThePage(t *testing.T) {
	settings := config.HTTP{Token: config.NewSecret("open-sesame"), Pprof: true}
	s := startWith(t, settings, func() bool { return true })
	for _, path := range []string{"/metrics", "/api/v1/status", "/debug/pprof/", "/debug/pprof/heap", "/debug/pprof/profile"} {
		expect(t, s, "GET", path, 401, "daemon.http.token")
	}
	for _, path := range []string{"/", "/page.css", "/healthz", "/readyz"} {
		expect(t, s, "GET", path, 200, "")
	}
	settings.Listen = s.Address()
	if got, err := FetchStatus(t.Context(), settings); err != nil || got.Checkpoint != 7 {
		t.Errorf("with the token: %+v, %v", got, err)
	}
	settings.Token = config.NewSecret("open-sesam")
	if _, err := FetchStatus(t.Context(), settings); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("with another token: %v", err)
	}
}

// writeCertificate puts a new key and its certificate into one file.
func writeCertificate(t *testing.T, file string) config.HTTP {
	t.Helper()
	public, private, keyErr := ed25519.GenerateKey(nil)
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	key, marshalErr := x509.MarshalPKCS8PrivateKey(private)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(keyErr, certificateErr, marshalErr, os.WriteFile(file, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	return config.HTTP{CertificateFile: file, KeyFile: file}
}

func TestTLSServesTheCertificateAsItIsNow(t *testing.T) {
	file := filepath.Join(t.TempDir(), "tls.pem")
	s := startWith(t, writeCertificate(t, file), nil)
	expect(t, s, "GET", "/healthz", 400, "HTTPS")

	renewed, other := writeCertificate(t, file), writeCertificate(t, file+".other")
	renewed.Listen, other.Listen = s.Address(), s.Address()
	if got, err := FetchStatus(t.Context(), renewed); err != nil || got.Checkpoint != 7 {
		t.Errorf("after a renewal: %+v, %v", got, err)
	}
	if _, err := FetchStatus(t.Context(), other); err == nil || !strings.Contains(err.Error(), "another certificate") {
		t.Errorf("with another daemon's certificate: %v", err)
	}
}
