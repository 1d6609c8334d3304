package service

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Monitor holds the metrics and the readiness of the services in one process.
type Monitor struct {
	registry *prometheus.Registry

	mu    sync.Mutex
	ready map[work.Principal]func() bool
}

// NewMonitor returns a monitor that is not ready until each of the principals is.
func NewMonitor(principals ...work.Principal) *Monitor {
	m := &Monitor{registry: prometheus.NewRegistry(), ready: map[work.Principal]func() bool{}}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, p := range principals {
		m.ready[p] = never
		m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "tenon_ready", Help: "1 while the service is connected, caught up and serving.",
			ConstLabels: prometheus.Labels{"component": string(p)},
		}, func() float64 {
			if slices.Contains(m.unready(), string(p)) {
				return 0
			}
			return 1
		}))
	}
	return m
}

func never() bool { return false }

// Attach returns the Metrics and the Ready of an [Env]. A service is ready only while conn is connected.
func (m *Monitor) Attach(p work.Principal, conn *nats.Conn) (prometheus.Registerer, func(bool)) {
	var metrics prometheus.Registerer = m.registry
	if p != work.Ledger.On("") { // the others share code, and so the names of their metrics
		metrics = prometheus.WrapRegistererWith(prometheus.Labels{"component": string(p)}, metrics)
	}
	return metrics, func(ready bool) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.ready[p] = never; ready {
			m.ready[p] = conn.IsConnected
		}
	}
}

func (m *Monitor) unready() []string {
	m.mu.Lock()
	ready := maps.Clone(m.ready)
	m.mu.Unlock()
	var names []string
	for p, is := range ready {
		if !is() {
			names = append(names, string(p))
		}
	}
	slices.Sort(names)
	return names
}

// Serve answers /metrics, /healthz and /readyz on listener, and gives any other path to rest, if that is not nil.
// It returns a function that closes the listener and its connections.
func (m *Monitor) Serve(listener net.Listener, rest http.Handler) (stop func()) {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if names := m.unready(); len(names) > 0 {
			http.Error(w, "not ready: "+strings.Join(names, ", "), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ready")
	})
	if rest != nil {
		mux.Handle("/", rest)
	}
	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	go func() { _ = server.Serve(listener) }()
	return func() {
		cancel()
		_ = server.Close()
	}
}
