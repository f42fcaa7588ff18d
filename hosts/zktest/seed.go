package zktest

import (
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/wire"
)

// seed fills a new filesystem with what the server is to start from.
func (c *config) seed(fs afero.Fs) error {
	for _, dir := range c.seedDirs {
		if err := copyDataDir(fs, dir); err != nil {
			return errors.Wrapf(err, "cannot copy the data directory %q, which must hold %s", dir, store.VersionDir)
		}
	}
	if len(c.seedTree) == 0 {
		return nil
	}
	options := core.Options{Settings: c.settings, Fs: fs}
	options.Settings.SkipACL = true
	_, _ = rand.Read(options.Entropy[:]) // never fails
	engine, err := core.Open(options)
	if err != nil {
		return err
	}
	p := planter{engine: engine, now: c.now()}
	if err := p.plant(c.seedTree); err != nil {
		_ = engine.Close(p.now) // its files are about to be dropped
		return err
	}
	return engine.Close(p.now)
}

func copyDataDir(fs afero.Fs, dir string) error {
	from, to := filepath.Join(dir, store.VersionDir), filepath.Join(dataDir, store.VersionDir)
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := fs.MkdirAll(to, 0o750); err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			continue
		}
		if err := copyFile(fs, filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// copyFile syncs the copy, or Crash would lose it.
func copyFile(fs afero.Fs, from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // only read
	target, err := fs.Create(to)
	if err != nil {
		return err
	}
	defer target.Close() //nolint:errcheck // in memory, and synced below
	if _, err := io.Copy(target, source); err != nil {
		return err
	}
	return target.Sync()
}

// A planter is the only client of an engine that has no sockets.
type planter struct {
	engine *core.Engine
	now    core.Time
}

const planterConn core.ConnID = 1

var openACL = wire.AppendACLs(nil, []wire.ACL{{Perms: wire.PermAll, Scheme: "world", ID: "anyone"}})

func (p planter) plant(nodes map[string]string) error {
	p.engine.Connect(planterConn, netip.AddrPortFrom(netip.IPv4Unspecified(), 0), p.now)
	p.exchange(new(wire.ConnectRequest).Append(nil))
	for _, path := range slices.Sorted(maps.Keys(nodes)) {
		if err := p.put(path, []byte(nodes[path])); err != nil {
			return errors.Wrapf(err, "cannot seed %q", path)
		}
	}
	p.exchange(wire.AppendRequestHeader(nil, 1, wire.OpCloseSession))
	return nil
}

func (p planter) put(path string, data []byte) error {
	code, answered := p.create(path, data)
	if code == wire.NodeExists {
		code, answered = p.do(wire.Request{Op: wire.OpSetData, Path: []byte(path), Data: data, Version: wire.AnyVersion})
	}
	switch {
	case !answered:
		return fmt.Errorf("%d bytes do not fit in a request: raise MaxFrameBytes with zktest.WithSettings", len(data))
	case code == wire.BadArguments || code == wire.NoNode:
		return errors.New("a path starts with a slash, does not end with one, and has no empty, . or .. part or control character")
	case code != wire.OK:
		return fmt.Errorf("the server answered %v", code)
	}
	return nil
}

// create also makes the parents that are missing.
func (p planter) create(path string, data []byte) (code wire.Code, answered bool) {
	request := wire.Request{Op: wire.OpCreate, Path: []byte(path), Data: data, ACL: openACL}
	if code, answered = p.do(request); code != wire.NoNode {
		return code, answered
	}
	for end := 1; end < len(path); end++ {
		if path[end] == '/' { // whatever goes wrong here shows in the second attempt
			p.do(wire.Request{Op: wire.OpCreate, Path: []byte(path[:end]), Data: []byte{}, ACL: openACL})
		}
	}
	return p.do(request)
}

func (p planter) do(request wire.Request) (code wire.Code, answered bool) {
	reply := wire.NewDecoder(p.exchange(request.Append(wire.AppendRequestHeader(nil, 1, request.Op))))
	answer := wire.NewDecoder(reply.Buffer())
	return answer.ReplyHeader().Err, !answer.Failed()
}

// exchange sends the body of a frame, and returns the frame that answers it.
func (p planter) exchange(body []byte) (reply []byte) {
	p.engine.Receive(planterConn, wire.AppendBuffer(nil, body), p.now)
	p.engine.Settle(p.now)
	p.engine.Drain(func(output core.Output) { reply = append(reply, output.Data...) })
	p.engine.Sent(planterConn, len(reply), p.now)
	return reply
}
