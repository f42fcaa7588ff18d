package admin

import (
	"maps"

	"github.com/paddock-zk/paddock/core/monitor"
)

func connections(c *call) object { return listConnections(c.report, describeFully) }

func stats(c *call) object {
	answer := serverStats(c)
	maps.Copy(answer, listConnections(c.report, describeBriefly))
	return answer
}

func listConnections(r *monitor.Report, describe func(*monitor.Connection) object) object {
	plain, secure := []object{}, []object{}
	for i := range r.Connections {
		if c := &r.Connections[i]; c.Secure {
			secure = append(secure, describe(c))
		} else {
			plain = append(plain, describe(c))
		}
	}
	return object{"connections": plain, "secure_connections": secure}
}

func describeBriefly(c *monitor.Connection) object {
	return object{
		"remote_socket_address": c.Peer.String(), "interest_ops": c.InterestOps(), "outstanding_requests": c.Queued,
		"packets_received": c.Traffic.Received, "packets_sent": c.Traffic.Sent,
	}
}

func describeFully(c *monitor.Connection) object {
	described, latency := describeBriefly(c), c.Traffic.LatencyMs
	maps.Copy(described, object{
		"session_id": c.SessionID, "session_timeout": c.TimeoutMs, "established": c.OpenedWallMs,
		"last_operation": c.Last.OpName(), "last_cxid": c.Last.Cxid, "last_zxid": c.Last.Zxid, "last_response_time": c.Last.WallMs,
		"last_latency": latency.Last, "min_latency": latency.Min, "avg_latency": int64(latency.Mean()), "max_latency": latency.Max,
	})
	return described
}

func dump(c *call) object {
	expiries, ephemerals := map[int64][]int64{}, map[int64][]string{}
	for _, s := range c.report.Sessions {
		expiries[s.ExpiresWallMs] = append(expiries[s.ExpiresWallMs], s.ID)
		if len(s.Ephemerals) > 0 {
			ephemerals[s.ID] = s.Ephemerals
		}
	}
	return object{"expiry_time_to_session_ids": expiries, "session_id_to_ephemeral_paths": ephemerals}
}

func watchedPaths(r *monitor.Report) (bySession map[int64][]string, byPath map[string][]int64, total int) {
	bySession, byPath = map[int64][]string{}, map[string][]int64{}
	for _, c := range r.Connections {
		for _, path := range c.DataWatches {
			bySession[c.SessionID], byPath[path] = append(bySession[c.SessionID], path), append(byPath[path], c.SessionID)
			total++
		}
	}
	return bySession, byPath, total
}

func watches(c *call) object {
	bySession, _, _ := watchedPaths(c.report)
	return object{"session_id_to_watched_paths": bySession}
}

func watchesByPath(c *call) object {
	_, byPath, _ := watchedPaths(c.report)
	return object{"path_to_session_ids": byPath}
}

func watchSummary(c *call) object {
	bySession, byPath, total := watchedPaths(c.report)
	return object{"num_connections": len(bySession), "num_paths": len(byPath), "num_total_watches": total}
}
