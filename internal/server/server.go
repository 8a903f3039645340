// Package server serves a daemon's metrics, health, status and status page over HTTP.
//
// Invariants:
//   - No route changes anything, and only GET and HEAD are answered.
//   - A slow or silent client holds its connection for a bounded time.
//   - With a token, nothing about the pipeline is told without it.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cdc-sinkd/cdc-sinkd/internal/config"
	"github.com/cdc-sinkd/cdc-sinkd/internal/status"
)

const (
	statusPath     = "/api/v1/status"
	readTimeout    = 10 * time.Second
	writeTimeout   = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	closeTimeout   = time.Second
	maxHeaderBytes = 64 << 10
)

// Options configure a Server. The functions are called from many goroutines.
type Options struct {
	config.HTTP
	Gatherer prometheus.Gatherer
	Status   func() status.Report
	Ready    func() bool
	Logger   *slog.Logger
}

// Server is a running HTTP server.
type Server struct {
	http    *http.Server
	address string
	stopped chan struct{}
}

// Start listens and serves in the background until Close. An error wraps the system's.
func Start(options Options) (*Server, error) {
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	listener, err := net.Listen("tcp", options.Listen)
	if err != nil {
		return nil, fmt.Errorf(`serve HTTP: %w; set daemon.http.listen to a free address of this host, or to "off"`, err)
	}
	if options.CertificateFile != "" {
		listener = tls.NewListener(listener, &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			// Read for each connection, so that renewing it needs no restart.
			certificate, err := tls.LoadX509KeyPair(options.CertificateFile, options.KeyFile)
			return &certificate, err
		}})
	}
	s := &Server{
		http: &http.Server{
			Handler:     routes(options),
			ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
			MaxHeaderBytes: maxHeaderBytes,
			ErrorLog:       slog.NewLogLogger(options.Logger.Handler(), slog.LevelWarn),
		},
		address: listener.Addr().String(),
		stopped: make(chan struct{}),
	}
	go func() {
		defer close(s.stopped)
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			options.Logger.Error("the HTTP server stopped", "address", s.address, "error", err)
		}
	}()
	return s, nil
}

// Address is the host and port that the server listens on.
func (s *Server) Address() string { return s.address }

// Close gives running requests a moment to finish, and then cuts them off.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	err := s.http.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = s.http.Close()
	}
	<-s.stopped
	return err
}
