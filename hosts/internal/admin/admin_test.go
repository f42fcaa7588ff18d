package admin

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/server"
)

var idOrPath = regexp.MustCompile(`^(\d+|/.*)$`)

func addShapes(shapes map[string]bool, at string, value any) {
	kind := fmt.Sprintf("%T", value)
	switch v := value.(type) {
	case nil:
		kind = "null"
	case json.Number:
		kind = map[bool]string{true: "decimal", false: "integer"}[strings.Contains(string(v), ".")]
	case []any:
		kind = "list"
		for _, item := range v {
			addShapes(shapes, at+"[]", item)
		}
	case object:
		for key, item := range v {
			addShapes(shapes, at+"."+idOrPath.ReplaceAllString(key, "*"), item)
		}
		kind = "{}"
		if len(v) > 0 {
			return
		}
	}
	shapes[at+" "+kind] = true
}

// shapes.txt has each field, and its type, that ZooKeeper 3.9.4 gave after these same requests.
func TestCommandsHaveZooKeepersShapes(t *testing.T) {
	onEachEngine(t, func(t *testing.T, options server.Options) {
		f := start(t, options)
		conn := f.connect()
		_, err := conn.Create("/e", nil, zk.FlagEphemeral, open)
		must(t, err)
		_, _, _, err = conn.GetW("/e")
		must(t, err)
		for range 130 {
			_, err := conn.Set("/", nil, -1)
			must(t, err)
		}
		shapes := map[string]bool{}
		for _, command := range commands {
			name, status := command.primaryName(), http.StatusOK
			if name == "snapshot" || name == "restore" {
				status = http.StatusUnauthorized
			}
			for alias := range strings.FieldsSeq(command.names) {
				answer := decode(t, f.want(status, `"command" : "`+name+`"`, "/commands/"+alias, nil))
				if !slices.Contains([]string{"monitor", "environment", "system_properties", "trace"}, name) {
					addShapes(shapes, name, answer)
				}
			}
		}
		want, err := os.ReadFile("testdata/shapes.txt")
		must(t, err)
		if diff := cmp.Diff(strings.Split(strings.TrimSpace(string(want)), "\n"), slices.Sorted(maps.Keys(shapes))); diff != "" {
			t.Error(diff)
		}
		f.want(200, fmt.Sprintf(`"%d" : [`, conn.SessionID()), "/commands/wchc", nil)
		f.want(200, `"packets_received" : 0`, "/commands/srvr", nil)
		f.want(200, `"tracemask" : 5`, "/commands/stmk?traceMask=5", nil)
		f.want(200, `"tracemask" : 5`, "/commands/gtmk", nil)
		f.want(200, `"error" : null`, "/commands/ruok", nil)
		f.want(200, `Unknown command: \u003cb\u003e\":`, "/commands/<b>%22:", nil)
		f.want(200, `<a href="/commands/ruok">`, "/commands", nil)
	})
}

func TestMetrics(t *testing.T) {
	onEachEngine(t, func(t *testing.T, options server.Options) {
		options.SlowSync = time.Nanosecond
		f := start(t, options)
		conn := f.connect()
		create(t, conn, "/a")
		f.want(200, "", "/commands/snapshot", nil, login)
		socket, err := net.Dial("tcp", f.server.Addr())
		must(t, err)
		defer socket.Close()
		fmt.Fprint(socket, "mntr")
		mntr, err := io.ReadAll(socket)
		must(t, err)
		if !strings.Contains(string(mntr), "zk_cnt_fsynctime\t2\n") ||
			(runtime.GOOS != "windows" && !regexp.MustCompile(`zk_open_file_descriptor_count\t[1-9]`).Match(mntr)) {
			t.Errorf("mntr gave %s", mntr)
		}
		for _, line := range []string{
			"znode_count 6", "paddock_ready 1", "fsynctime_count 2", "updatelatency_count 1", "snapshottime_count 1",
			"paddock_slow_syncs_total 2", "# TYPE readlatency summary", "# TYPE connection_request_count counter",
		} {
			f.want(200, "\n"+line+"\n", "/metrics", nil)
		}
		f.want(200, `"cnt_updatelatency" : 1,`, "/commands/mntr", nil)
		if len(f.log.linesWith("fsync.warningthresholdms")) == 0 {
			t.Error("no slow sync was logged")
		}
	})
}

func TestTrace(t *testing.T) {
	onEachEngine(t, func(t *testing.T, options server.Options) {
		f, post := start(t, options), []byte{}
		a, b := f.connect(), f.connect()
		f.want(401, "", "/commands/trace?path=/app", post)
		f.want(405, "use POST", "/commands/trace?path=/app", nil, login)
		f.want(400, "no parameter", "/commands/trace?paht=/app", post, login)
		f.want(200, "", "/commands/trace?path=/app", post, login)
		f.want(200, `"path" : "/app"`, "/commands/trace", nil)
		must(t, a.AddAuth("digest", []byte("me:hunter2")))
		create(t, a, "/app")
		create(t, a, "/apple")
		_, _, _ = b.Get("/app/none")
		_, _ = b.Multi(&zk.CheckVersionRequest{Path: "/", Version: -1}, &zk.DeleteRequest{Path: "/app/none", Version: -1})
		f.want(200, "", fmt.Sprintf("/commands/trace?session=%#x", b.SessionID()), post, login)
		create(t, a, "/a")
		create(t, b, "/b")
		f.want(200, "", "/commands/trace?enabled=false", post, login)
		create(t, b, "/app/late")

		var got []string
		for _, line := range f.log.linesWith("msg=trace") {
			got = append(got, regexp.MustCompile(`op=.* result=\S+`).FindString(line))
		}
		want := []string{
			"op=create path=/app result=OK", "op=getData path=/app/none result=NoNode",
			"op=multi path=/app/none result=NoNode", "op=create path=/b result=OK",
		}
		if diff := cmp.Diff(want, got); diff != "" || f.log.linesWith("hunter2") != nil {
			t.Error(diff, f.log.linesWith("hunter2"))
		}
	})
}

func TestClampedTimeoutsWarnOnce(t *testing.T) {
	f := start(t, serverOptions())
	f.connect()
	connect(t, f.server.Addr(), time.Hour)
	connect(t, f.server.Addr(), time.Hour)
	if lines := f.log.linesWith("grantedMs"); len(lines) != 1 || !strings.Contains(lines[0], "askedMs=3600000 grantedMs=60000 setting=maxSessionTimeout") {
		t.Error(lines)
	}
}

func TestWebPagesCannotReachTheServer(t *testing.T) {
	f := start(t, serverOptions())
	for header, status := range map[string]int{
		"Host: rebound.example:8080": 403, "Host: localhost.example": 403, "Host: localhost:9": 200, "Host: [::1]:9": 200,
		"Sec-Fetch-Site: cross-site": 403, "Sec-Fetch-Site: same-site": 403, "Sec-Fetch-Site: none": 200,
		"Origin: null": 403, "Origin: http://127.0.0.1:1": 403, "Referer: http://a.example/": 403,
		"Referer: http://" + f.web.AdminAddr() + "/commands": 200,
	} {
		f.want(status, "", "/commands/srst", nil, header)
	}
}

func TestProbesFollowTheServersLife(t *testing.T) {
	f := startWeb(t)
	f.want(200, "live", "/live", nil)
	f.want(503, "starting", "/ready", nil)
	f.want(200, "paddock_ready 0", "/metrics", nil)
	f.want(200, notServing, "/commands/ruok", nil)
	f = start(t, serverOptions())
	f.want(200, "standalone", "/ready", nil)
	must(t, f.server.Close())
	f.want(503, "stopped", "/live", nil)
	f.want(503, notServing, "/commands/snapshot", nil, login)
}

func TestBusyPortStopsTheStartOnlyIfPinned(t *testing.T) {
	busy := startWeb(t).web.AdminAddr()
	f := startWeb(t, func(o *Options) { o.AdminListen, o.MetricsListen = busy, "127.0.0.1:0" })
	if f.web.AdminAddr() != "" || f.log.linesWith("running without the admin server") == nil {
		t.Error("a busy default port drew no warning")
	}
	f.web.adminAddr = f.web.MetricsAddr()
	f.want(200, "paddock_ready", "/metrics", nil)
	f.want(404, "", "/commands/ruok", nil)
	for _, pinned := range []config.Monitoring{{AdminListen: busy, AdminPinned: true}, {MetricsListen: busy}} {
		if _, err := Start(Options{Monitoring: pinned}); err == nil {
			t.Errorf("%+v started", pinned)
		}
	}
}
