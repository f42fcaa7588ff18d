// Package monitoring checks the dashboard and the alert rules against a Prometheus that scrapes a live ensemble.
//
// Run it with make test-monitoring.
package monitoring
