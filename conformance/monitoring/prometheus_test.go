//go:build monitoring

package monitoring

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/conformance/internal/goclient"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

const (
	folder = "../../hosts/deploy/monitoring/"
	// oddName would end a label, if it were not escaped.
	oddName = `a"b\c} 1 é`
)

func TestMain(m *testing.M) { launch.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startEnsemble returns the metrics addresses of three members that have done some work.
func startEnsemble(t *testing.T) (targets []string) {
	keys := filepath.Join(t.TempDir(), "keys.pem")
	key, certificate := launch.SelfSigned(t, time.Now().Add(time.Hour))
	must(t, os.WriteFile(keys, append(key, certificate...), 0o600))
	configs := launch.EnsembleConfigs(t, 3, launch.Config{}.With("preAllocSize=64",
		"ssl.keyStore.location="+keys, "ssl.clientAuth=none", "secureClientPortAddress=127.0.0.1", "metricsProvider.httpHost=127.0.0.1"))
	for i := range configs {
		port := launch.FreePort(t)
		configs[i] = configs[i].With(fmt.Sprint("metricsProvider.httpPort=", port), fmt.Sprint("secureClientPort=", launch.FreePort(t)))
		targets = append(targets, fmt.Sprint("127.0.0.1:", port))
	}
	conn := goclient.Connect(t, launch.Paddock(t).StartEnsemble(t, configs)[0].Addr)
	_, err := conn.Create("/"+oddName, nil, 0, zk.WorldACL(zk.PermAll))
	must(t, err)
	_, _, err = conn.Get("/" + oddName)
	must(t, err)
	return targets
}

type prometheus string

func startPrometheus(t *testing.T, targets []string) prometheus {
	rules, err := filepath.Abs(folder + "alerts.yml")
	must(t, err)
	dir, address := t.TempDir(), fmt.Sprint("127.0.0.1:", launch.FreePort(t))
	list, _ := json.Marshal(targets)
	must(t, os.WriteFile(dir+"/config.yml", fmt.Appendf(nil, `{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [%q],
  scrape_configs: [{job_name: zk, static_configs: [{targets: %s}]}]}`, rules, list), 0o600))
	launch.Background(t, launch.Tool(t, "test-monitoring", "prometheus",
		"--config.file="+dir+"/config.yml", "--storage.tsdb.path="+dir+"/data", "--web.listen-address="+address))
	return prometheus("http://" + address + "/api/v1/")
}

func (p prometheus) get(path string, data any) error {
	response, err := http.Get(string(p) + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer := struct {
		Status, Error string
		Data          any
	}{Data: data}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Status != "success" {
		return fmt.Errorf("%s: %s %s", path, response.Status, answer.Error)
	}
	return nil
}

// awaitResult fails a query that is malformed, or that names a metric or a label which does not exist.
func (p prometheus) awaitResult(t *testing.T, query string) {
	t.Helper()
	launch.Eventually(t, func() error {
		var data struct{ Result []any }
		err := p.get("query?query="+url.QueryEscape(query), &data)
		if err == nil && len(data.Result) == 0 {
			return fmt.Errorf("no result for %s", query)
		}
		return err
	})
}

var (
	grafanaVariables = strings.NewReplacer("$job", "zk", "$instance", ".*", "$__rate_interval", "5m")
	labelValues      = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	legendLabel      = regexp.MustCompile(`{{(\w+)}}`)
	comparison       = regexp.MustCompile(` (<|>|==) `)
)

func TestQueriesFindData(t *testing.T) {
	p := startPrometheus(t, startEnsemble(t))

	t.Run("Dashboard", func(t *testing.T) {
		var dashboard struct {
			Templating struct {
				List []struct{ Type, Query string }
			}
			Panels []struct {
				Targets []struct{ Expr, LegendFormat string }
			}
		}
		text, err := os.ReadFile(folder + "dashboard.json")
		must(t, err)
		must(t, json.Unmarshal(text, &dashboard))
		for _, variable := range dashboard.Templating.List {
			if variable.Type == "query" {
				match := labelValues.FindStringSubmatch(grafanaVariables.Replace(variable.Query))
				p.awaitResult(t, withLabel(match[1], match[2]))
			}
		}
		queries := 0
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				queries++
				query := grafanaVariables.Replace(target.Expr)
				if label := legendLabel.FindStringSubmatch(target.LegendFormat); label != nil {
					query = withLabel(query, label[1])
				}
				p.awaitResult(t, query)
			}
		}
		if all := strings.Count(string(text), `"expr"`); queries == 0 || queries != all {
			t.Errorf("checked %d of %d queries", queries, all)
		}
	})

	// promtool's tests make up their series, so they cannot tell that a name is wrong.
	t.Run("Alerts", func(t *testing.T) {
		var data struct {
			Groups []struct{ Rules []struct{ Query string } }
		}
		launch.Eventually(t, func() error { return p.get("rules", &data) })
		for _, rule := range data.Groups[0].Rules {
			p.awaitResult(t, comparison.ReplaceAllString(rule.Query, " $1 bool "))
		}
		p.awaitResult(t, `count(ALERTS{alertname="PaddockCertificateExpiresSoon", port="client"}) == 3`)
	})

	t.Run("ZooKeepersSampleAlerts", func(t *testing.T) {
		for name := range strings.FieldsSeq(`znode_count num_alive_connections approximate_data_size watch_count
			election_time_count open_file_descriptor_count fsynctime_sum snapshottime_sum avg_latency`) {
			p.awaitResult(t, "count("+name+") == 3")
		}
	})

	t.Run("NamespaceStaysText", func(t *testing.T) {
		p.awaitResult(t, fmt.Sprintf("count(write_per_namespace_count{key=%q}) == 3", oddName))
	})
}

// withLabel keeps the results that have a label.
func withLabel(query, label string) string {
	return fmt.Sprintf(`label_replace(%s, "found", "yes", %q, ".+") and on (found) label_replace(vector(1), "found", "yes", "", "")`, query, label)
}
