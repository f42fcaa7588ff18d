package admin

import (
	"net/http"
	"reflect"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/paddock-zk/paddock/core/monitor"
)

func (s *Server) metricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// A collector makes each scrape from one Report.
type collector struct{ server *Server }

// Describe promises nothing, since a leader has metrics that others lack.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	describe := func(name string, labels prometheus.Labels) *prometheus.Desc {
		return prometheus.NewDesc(name, name, nil, labels)
	}
	send := func(kind prometheus.ValueType, metrics ...monitor.Metric) {
		for _, metric := range metrics {
			if value := reflect.ValueOf(metric.Value); value.CanInt() || value.CanFloat() {
				out <- prometheus.MustNewConstMetric(describe(metric.Name, nil), kind, value.Convert(reflect.TypeFor[float64]()).Float())
			}
		}
	}
	r, ready := c.server.report(monitor.Timings|monitor.Namespaces), 0
	if isReady(r) {
		ready = 1
	}
	send(prometheus.GaugeValue, monitor.Metric{Name: "paddock_ready", Value: ready})
	if r == nil {
		return
	}
	out <- prometheus.MustNewConstMetric(describe("paddock_info", prometheus.Labels{"version": monitor.Version, "server_state": r.Mode}), prometheus.GaugeValue, 1)
	send(prometheus.GaugeValue, r.Gauges()...)
	send(prometheus.CounterValue, r.Counters()...)
	send(prometheus.CounterValue, monitor.Metric{Name: "paddock_slow_syncs_total", Value: slowSyncs(r)})
	for _, g := range r.KeyedGauges() {
		out <- prometheus.MustNewConstMetric(describe(g.Name, prometheus.Labels{g.Label: g.Key}), prometheus.GaugeValue, float64(g.Value))
	}
	for _, series := range r.AllSeries() {
		labels := prometheus.Labels{}
		if series.Key != "" {
			labels["key"] = series.Key
		}
		out <- prometheus.MustNewConstSummary(describe(series.Name, labels), uint64(series.Count), float64(series.Total), nil)
	}
	for _, timing := range r.AllTimings() {
		quantiles := map[float64]float64{}
		for _, q := range timing.Quantiles {
			quantiles[q.Fraction] = q.Ms
		}
		out <- prometheus.MustNewConstSummary(describe(timing.Name, nil), uint64(timing.Micros.Count), float64(timing.Micros.Total)/1e3, quantiles)
	}
}

func slowSyncs(r *monitor.Report) int64 {
	if r.Host == nil {
		return 0
	}
	return r.Host.SlowSyncs
}
