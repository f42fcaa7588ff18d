package monitor

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/core/wire"
)

func sampleReport() *Report {
	const path = "/secret\n\x1b[2J"
	traffic := Traffic{Received: 4, Sent: 3}
	for _, latency := range []int64{2, 1, 1} {
		traffic.LatencyMs.Add(latency)
	}
	return &Report{
		Mode: "standalone", Zxid: 0x1f, Traffic: traffic, ConnectionCount: 1, NodeCount: 5, Config: Config{LogDir: "/\x1b"},
		Sessions: []Session{{ID: 0xabcdef, Ephemerals: []string{path}}},
		Connections: []Connection{{
			Peer: netip.MustParseAddrPort("[::1]:9"), Reading: true, SessionID: 0xabcdef, TimeoutMs: 4000, OpenedWallMs: 7,
			Traffic: traffic, Last: LastReply{Op: wire.OpGetData, Cxid: 10, Zxid: 0x1f, WallMs: 8}, DataWatches: []string{path},
		}},
	}
}

func TestWordsHaveZooKeepersFormats(t *testing.T) {
	const client = " /[0:0:0:0:0:0:0:1]:9[1](queued=0,recved=4,sent=3"
	for word, want := range map[string]string{
		"ruok": "imok",
		"stat": "\nClients:\n" + client + ")\n\nLatency min/avg/max: 1/1.3333/2\nReceived: 4\nSent: 3\nConnections: 1\n" +
			"Outstanding: 0\nZxid: 0x1f\nMode: standalone\nNode count: 5\n",
		"cons": client + ",sid=0xabcdef,lop=GETD,est=7,to=4000,lcxid=0xa,lzxid=0x1f,lresp=8,llat=1,minlat=1,avglat=1,maxlat=2)\n\n",
		"mntr": "\nzk_server_state\tstandalone\nzk_avg_latency\t1.3333\n",
		"wchs": "1 connections watching 1 paths\nTotal watches:1\n",
		"wchp": "\"/secret\\n\\x1b[2J\"\n\t0xabcdef\n\n",
	} {
		if got := string(AppendAnswer(nil, word, sampleReport())); !strings.Contains(got, want) {
			t.Errorf("%s gives %q, want %q in it", word, got, want)
		}
	}
}

func TestNoWordSteersATerminalAndNoDefaultOneTellsSecrets(t *testing.T) {
	for word := range words {
		got := string(AppendAnswer(nil, word, sampleReport()))
		tells := strings.Contains(got, "secret") || strings.Contains(got, "abcdef")
		if strings.Contains(got, "\x1b") || (tells && Allows(nil, word)) {
			t.Errorf("%s gives %q", word, got)
		}
	}
}

func TestExplicitWhitelistRules(t *testing.T) {
	if Allows([]string{}, "ruok") || !Allows([]string{}, "srvr") || !Allows([]string{"dump"}, "dump") || !Allows([]string{"*"}, "dump") {
		t.Error("want srvr, and otherwise just what is listed")
	}
}
