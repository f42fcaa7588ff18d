// Package preflight finds out whether a server would start and be of use, without starting it.
// It writes nothing and takes no lock or TCP port, so it can run beside a live ZooKeeper.
//
// Each refusal comes from the function that would refuse at the start.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/hosts/internal/config"
)

// Load is the first step of a start. It is config.Load, and also refuses what is wrong with the
// key stores and the members' authentication. The error lists every problem, one to a line.
func Load(fs afero.Fs, options config.Options) (config.Config, error) {
	cfg, err := config.Load(fs, options)
	return cfg, errors.Join(err, CheckSecurity(fs, &cfg))
}

// CheckSecurity is what Load adds to config.Load.
func CheckSecurity(fs afero.Fs, cfg *config.Config) error {
	var problems []error
	for _, e := range endpointsOf(cfg) {
		_, err := e.open(fs)
		for _, line := range Lines(err) {
			problems = append(problems, fmt.Errorf("%s: %s", e.name, line))
		}
	}
	if cfg.Ensemble != nil {
		problems = append(problems, cfg.Ensemble.CheckAuth(nil))
	}
	return errors.Join(problems...)
}

// A Report holds single lines that are safe to print.
type Report struct {
	// Problems are the reasons why the server would not start, or clients or members could not connect.
	Problems    []string `json:"problems"`
	Warnings    []string `json:"warnings"`
	Differences []string `json:"differences"`
}

// Check goes on from Load to the certificates, the addresses and the data directory.
func Check(ctx context.Context, fs afero.Fs, options config.Options) *Report {
	cfg, err := Load(fs, options)
	r := &Report{Problems: Lines(err), Warnings: append([]string{}, cfg.Warnings...), Differences: append([]string{}, cfg.Differences...)}
	r.checkCertificates(ctx, fs, &cfg)
	r.checkAddresses(&cfg)
	if cfg.Engine.DataDir != "" {
		r.checkDirectory(fs, &cfg)
	}
	r.Problems, r.Warnings = withoutRepeats(r.Problems), withoutRepeats(r.Warnings)
	return r
}

// withoutRepeats is needed because one store or key may have several uses.
func withoutRepeats(lines []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(lines, func(line string) bool {
		repeated := seen[line]
		seen[line] = true
		return repeated
	})
}

func (r *Report) refuse(format string, args ...any) {
	r.Problems = append(r.Problems, monitor.Printable(fmt.Sprintf(format, args...)))
}

func (r *Report) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, monitor.Printable(fmt.Sprintf(format, args...)))
}

// Lines returns the problems in an error from Load, safe to print.
func Lines(err error) []string {
	lines := []string{}
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			lines = append(lines, monitor.Printable(line))
		}
	}
	return lines
}
