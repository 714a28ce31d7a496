package daemon

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/evictcheck/evictcheck/internal/reference/evictor"
)

type metrics struct {
	registry  *prometheus.Registry
	evictions prometheus.Counter
	lateness  prometheus.Histogram
	errors    *prometheus.CounterVec
	leader    prometheus.Gauge
}

func newMetrics() *metrics {
	m := &metrics{
		registry: prometheus.NewRegistry(),
		evictions: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "evictcheck_evictions_total",
			Help: "Pods that this process has deleted.",
		}),
		lateness: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "evictcheck_eviction_lateness_seconds",
			Help:    "Time from a pod's deadline, or from learning that it had passed, to its deletion.",
			Buckets: prometheus.ExponentialBuckets(0.01, 3, 12),
		}),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "evictcheck_errors_total",
			Help: "Requests that failed, and Events that were dropped.",
		}, []string{"operation"}),
		leader: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "evictcheck_leader",
			Help: "1 while this process is the one that evicts; 0 in a dry run.",
		}),
	}
	// A series must exist at 0 for its first increase to show in a rate.
	for _, operation := range []evictor.Operation{evictor.Watching, evictor.Evicting, evictor.Stamping, evictor.Reprieving, evictor.Recording, evictor.Reporting} {
		m.errors.WithLabelValues(string(operation))
	}
	m.registry.MustRegister(m.evictions, m.lateness, m.errors, m.leader,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) follow(controller *evictor.Controller) {
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "evictcheck_pending_countdowns",
		Help: "Pods that have a deadline and have not been evicted yet.",
	}, func() float64 { return float64(controller.Pending()) }))
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "evictcheck_view_staleness_seconds",
		Help: "For how long a watch has been broken, or the API server has not answered.",
	}, func() float64 { return controller.Staleness().Seconds() }))
}

func (m *metrics) evicted(late time.Duration) {
	m.evictions.Inc()
	m.lateness.Observe(late.Seconds())
}

func (m *metrics) failed(operation evictor.Operation) {
	m.errors.WithLabelValues(string(operation)).Inc()
}
