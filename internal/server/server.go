// Package server serves a daemon's metrics, health and status over HTTP.
//
// Invariants:
//   - No route changes anything, and only GET and HEAD are answered.
//   - A slow or silent client holds its connection for a bounded time.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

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
	Listen   string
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

// The handlers drop errors in writing, which only mean that the client has gone.
func routes(options Options) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(options.Gatherer, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "ok\n")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !options.Ready() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	mux.HandleFunc("GET "+statusPath, func(w http.ResponseWriter, _ *http.Request) {
		body, err := json.Marshal(options.Status())
		if err != nil {
			http.Error(w, "encode the status: "+err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		_, _ = w.Write(append(body, '\n'))
	})
	return mux
}
