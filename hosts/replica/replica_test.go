package replica_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/replica"
	"github.com/paddock-zk/paddock/hosts/server"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for began := time.Now(); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("never saw " + what)
		}
	}
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// load gives the options that paddock serve would, for a member whose files are in memory.
func load(t *testing.T, fs afero.Fs) replica.Options {
	t.Helper()
	c, err := config.Load(fs, config.Options{File: "/zoo.cfg", Listen: "127.0.0.1:0"})
	must(t, err)
	logger := slog.New(slog.NewTextHandler(t.Output(), nil)).With("member", c.Ensemble.ID)
	return replica.Options{Server: server.Options{Settings: c.Engine, Fs: fs, Logger: logger}, Ensemble: *c.Ensemble, ConfigFs: fs}
}

func install(t *testing.T, id int, settings, servers string) afero.Fs {
	fs := mem.New()
	must(t, fs.Mkdir("/data", 0o700))
	for name, content := range map[string]string{
		// Links are never silent for so long, so only a handover or a broken link starts an election.
		"/zoo.cfg":   "dataDir=/data\ninitLimit=100\nsyncLimit=100\nskipACL=yes\ndynamicConfigFile=/servers\n" + settings,
		"/servers":   servers,
		"/data/myid": fmt.Sprintln(id),
	} {
		must(t, afero.WriteFile(fs, name, []byte(content), 0o600))
	}
	return fs
}

type cluster struct {
	lines   []string
	files   []afero.Fs
	members []*replica.Replica
	// stopping is called as a member closes its client port, when its links are still open.
	stopping func()
}

type watchedListener struct {
	net.Listener
	closing *func()
}

func (l watchedListener) Close() error {
	if *l.closing != nil {
		(*l.closing)()
	}
	return l.Listener.Close()
}

// startCluster runs members on TCP. The first founders list one another, and the rest list themselves too.
func startCluster(t *testing.T, size, founders int, settings string) *cluster {
	t.Parallel()
	c, listeners := new(cluster), make([]net.Listener, size)
	for i := range listeners {
		listeners[i] = listen(t)
		c.lines = append(c.lines, fmt.Sprintf("server.%d=%s:1:participant;127.0.0.1:%d", i+1, listeners[i].Addr(), i+1))
	}
	for i, listener := range listeners {
		c.files = append(c.files, install(t, i+1, settings, strings.Join(c.lines[:max(founders, i+1)], "\n")))
		options := load(t, c.files[i])
		options.PeerListener, options.Server.Listener = listener, watchedListener{listen(t), &c.stopping}
		member, err := replica.Start(options)
		must(t, err)
		t.Cleanup(func() { must(t, member.Halt()) })
		c.members = append(c.members, member)
		if i+1 == founders {
			await(t, "a quorum", func() bool {
				return !slices.ContainsFunc(c.members, func(m *replica.Replica) bool { return !m.Serving() })
			})
		}
	}
	return c
}

func (c *cluster) leader(t *testing.T) (leader *replica.Replica) {
	await(t, "a leader", func() bool {
		for _, m := range c.members {
			if report := m.Report(0); report != nil && report.Mode == monitor.Leader {
				leader = m
			}
		}
		return leader != nil
	})
	return leader
}

func connect(t *testing.T, m *replica.Replica) *zk.Conn {
	conn, _, err := zk.Connect([]string{m.Addr()}, 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func TestALeaderHandsOverBeforeItStops(t *testing.T) {
	c := startCluster(t, 3, 3, "paddock.peerSecret=a secret for this test alone")
	old := c.leader(t)
	data := []byte(strings.Repeat("x", 1_000_000))
	_, err := connect(t, old).Create("/large", data, 0, zk.WorldACL(zk.PermAll))
	must(t, err)
	term := old.Report(0).Member.Term
	c.stopping = func() {
		if !slices.ContainsFunc(c.members, func(m *replica.Replica) bool { return m != old && m.Report(0).Member.Term > term }) {
			t.Error("no successor had stood when the leader stopped")
		}
	}
	must(t, old.Close())
	c.stopping = nil
	if got, _, err := connect(t, c.leader(t)).Get("/large"); !slices.Equal(got, data) {
		t.Errorf("the new leader has %d bytes: %v", len(got), err)
	}
}

func TestAReconfigReachesTheDynamicConfigFiles(t *testing.T) {
	c := startCluster(t, 4, 3, "reconfigEnabled=true")
	conn := connect(t, c.members[0])
	var version int64
	await(t, "the reconfig", func() bool {
		stat, err := conn.IncrementalReconfig([]string{c.lines[3]}, []string{"3"}, -1)
		if err == nil {
			version = stat.Mzxid
		}
		return err == nil
	})
	want, err := roster.Parse(fmt.Sprintf("%s,%s,%s,version=%x", c.lines[0], c.lines[1], c.lines[3], version))
	must(t, err)
	for _, i := range []int{0, 1, 3} {
		await(t, "the file of "+c.lines[i], func() bool {
			got := load(t, c.files[i]).Ensemble.Roster
			return slices.Equal(got.Servers, want.Servers) && got.Version >= version
		})
	}
	await(t, "the new member serve", c.members[3].Serving)
	must(t, c.members[2].Halt())
	if left := load(t, c.files[2]).Ensemble.Roster; len(left.Servers) != 3 || !left.Votes(3) {
		t.Errorf("the member that left could not start again on %q", left)
	}
}

func TestARefusedStartTouchesNothing(t *testing.T) {
	const remote = "server.2=zk2.example:2888:3888"
	local := "server.2=localhost:2888:3888"
	for _, test := range [][3]string{
		{"", remote, "paddock.peerSecretFile="},
		{"quorumListenOnAllIPs=true", local, "paddock.peerSecretFile="},
		{"", local, "cannot listen for peers"},
		{"sslQuorum=true\nssl.quorum.keyStore.location=/k\nssl.quorum.trustStore.location=/t", remote, "cannot read the key store"},
		{"sslQuorum=true\nssl.quorum.keyStore.location=/k\nssl.quorum.trustStore.location=/t\npaddock.peerSecret=0123456789abcdef", remote, "keep one"},
	} {
		fs := install(t, 1, test[0], fmt.Sprintf("server.1=%s:1\n%s", listen(t).Addr(), test[1]))
		options := load(t, fs)
		options.DialPeer = func(context.Context, string) (net.Conn, error) { return nil, errors.ErrUnsupported }
		_, err := replica.Start(options)
		if _, statErr := fs.Stat("/data/version-2"); err == nil || !strings.Contains(err.Error(), test[2]) || !os.IsNotExist(statErr) {
			t.Errorf("%q: the error is %v, and the directory gives %v", test, err, statErr)
		}
	}
}

type logBuffer struct {
	sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) has(text string) bool {
	b.Lock()
	defer b.Unlock()
	return strings.Contains(b.text.String(), text)
}

func TestAZooKeeperOnTheElectionPortIsNamed(t *testing.T) {
	var logged logBuffer
	peer, election := listen(t), listen(t)
	options := load(t, install(t, 1, "standaloneEnabled=false", fmt.Sprintf("server.1=%s:%d", peer.Addr(), election.Addr().(*net.TCPAddr).Port)))
	options.Server.Logger = slog.New(slog.NewTextHandler(&logged, nil))
	must(t, errors.Join(peer.Close(), election.Close()))
	member, err := replica.Start(options)
	must(t, err)
	defer member.Close()

	socket, err := net.Dial("tcp", election.Addr().String())
	must(t, err)
	defer socket.Close()
	_, err = socket.Write([]byte("\xff\xff\xff\xff\xff\xff\x00\x00"))
	must(t, err)
	await(t, "the log line", func() bool { return logged.has("Apache ZooKeeper") })
}
