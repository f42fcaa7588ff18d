package admin

import (
	"fmt"
	"math"
	"net/http"
	"runtime"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/txn"
)

func configuration(c *call) object {
	s := &c.report.Config
	answer := object{
		"client_port": s.PlainPort(), "data_dir": s.SnapshotDir, "data_log_dir": s.LogDir, "tick_time": s.TickMs,
		"max_client_cnxns": s.MaxConnsPerAddress, "min_session_timeout": s.MinSessionTimeoutMs,
		"max_session_timeout": s.MaxSessionTimeoutMs, "server_id": 0, "client_port_listen_backlog": -1,
	}
	if m := c.report.Member; m != nil {
		answer["server_id"] = m.ID
	}
	return answer
}

func initialConfiguration(c *call) object {
	var text strings.Builder
	for _, setting := range c.options.Given {
		if setting.InFile {
			fmt.Fprintf(&text, "%s=%s\n", setting.Key, setting.Value)
		}
	}
	return object{"initial_configuration": text.String()}
}

func environment(*call) object {
	return object{"zookeeper.version": monitor.FullVersion, "os.name": runtime.GOOS, "os.arch": runtime.GOARCH}
}

func systemProperties(c *call) object {
	answer := environment(c)
	for _, setting := range c.options.Given {
		if !setting.InFile {
			answer["zookeeper."+setting.Key] = setting.Value
		}
	}
	return answer
}

func dirs(c *call) object {
	return object{"datadir_size": c.report.SnapshotDirBytes, "logdir_size": c.report.LogDirBytes}
}

func digests(c *call) object {
	list := []object{}
	for _, d := range c.report.Digests {
		list = append(list, object{"zxid": d.Zxid, "digest": d.Digest, "digest_version": txn.DigestVersion})
	}
	return object{"digests": list}
}

func isReadOnly(c *call) object { return object{"read_only": c.report.Mode == monitor.ReadOnly} }

func lastSnapshot(c *call) object {
	dir := c.node.Dir()
	file, err := newestSnapshot(dir)
	if err != nil {
		return c.fail(http.StatusInternalServerError, "%v", err)
	}
	info, err := dir.Fs.Stat(file.Path)
	if err != nil {
		return c.fail(http.StatusInternalServerError, "%v", err)
	}
	return object{"zxid": strconv.FormatInt(file.Zxid, 16), "timestamp": info.ModTime().Unix()}
}

func metrics(c *call) object {
	answer := object{}
	for _, metric := range c.report.Metrics() {
		answer[metric.Name] = metric.Value
		if strings.HasPrefix(metric.Name, "avg_") {
			answer[metric.Name] = decimal(metric.Value.(float64))
		}
	}
	return answer
}

// A decimal keeps its point in JSON, for readers that take a field's type from its text.
type decimal float64

func (d decimal) MarshalJSON() ([]byte, error) {
	if v := math.Round(float64(d)*1e4) / 1e4; v != math.Trunc(v) {
		return strconv.AppendFloat(nil, v, 'f', -1, 64), nil
	}
	return strconv.AppendFloat(nil, float64(d), 'f', 1, 64), nil
}

func serverStats(c *call) object {
	r := c.report
	latency, sizes := r.Traffic.LatencyMs, r.ReplySizesOrNone()
	responses := object{"last_buffer_size": sizes.Last, "min_buffer_size": sizes.Min, "max_buffer_size": sizes.Max}
	return object{
		"version": monitor.FullVersion, "read_only": r.Mode == monitor.ReadOnly, "node_count": r.NodeCount, "client_response": responses,
		"server_stats": object{
			"packets_sent": r.Traffic.Sent, "packets_received": r.Traffic.Received, "client_response_stats": responses,
			"avg_latency": decimal(latency.Mean()), "max_latency": latency.Max, "min_latency": latency.Min,
			"fsync_threshold_exceed_count": slowSyncs(r), "data_dir_size": r.SnapshotDirBytes, "log_dir_size": r.LogDirBytes,
			"last_processed_zxid": r.Zxid, "outstanding_requests": r.Outstanding, "server_state": r.Mode, "uptime": r.UptimeMs,
			"num_alive_client_connections": r.ConnectionCount, "auth_failed_count": r.AuthFailures, "provider_null": false,
			// ZooKeeper counts these two only on a port that takes both TLS and plain text.
			"non_mtlsremote_conn_count": 0, "non_mtlslocal_conn_count": 0,
		},
	}
}

func getTraceMask(c *call) object { return object{"tracemask": c.report.TraceMask} }

func setTraceMask(c *call) object {
	const need = "setTraceMask requires long traceMask argument"
	query := c.request.URL.Query()
	mask, err := strconv.ParseInt(query.Get("traceMask"), 10, 64)
	if !query.Has("traceMask") {
		return c.fail(http.StatusOK, need)
	} else if err != nil {
		return c.fail(http.StatusOK, need+", got %s", query.Get("traceMask"))
	}
	return c.control(monitor.Command{TraceMask: &mask}, object{"tracemask": mask})
}
