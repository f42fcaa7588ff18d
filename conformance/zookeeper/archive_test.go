//go:build compare

package zookeeper

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/archive"
	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/conformance/internal/workload"
	"github.com/paddock-zk/paddock/core/wire"
)

// TestArchivesThereAndBack starts Paddock on ZooKeeper's files, writes, and starts ZooKeeper again.
func TestArchivesThereAndBack(t *testing.T) {
	t.Parallel()
	for i, a := range archive.List(t, launch.Shared(t, "zk-data")) {
		t.Run(a.Name(), func(t *testing.T) {
			t.Parallel()
			zooKeeper, config := launch.ZooKeeper39(t), baseConfig()
			config.DataDir = t.TempDir()
			want := a.Unpack(t, afero.NewOsFs(), config.DataDir)
			paddock := faultlessSubject(t).Start(t, config)
			expectTree(t, "Paddock", want, treedump.Fetch(t, paddock.Addr, archive.Login))

			changeInheritedNodes(t, paddock.Addr, want)
			workload.Play(t, paddock.Addr, uint64(200+i), 300)
			want = dump(t, paddock)
			paddock.Stop(t)

			back := zooKeeper.Start(t, paddock.Config)
			expectTree(t, zooKeeper.Name, settled(want), settled(dump(t, back)))
			expectCleanLoad(t, back)
		})
	}
}

func changeInheritedNodes(t *testing.T, addr string, tree treedump.Tree) {
	t.Helper()
	c := client.Open(t, addr, workload.SuperLogin)
	for i, path := range slices.Sorted(maps.Keys(tree)) {
		switch stat := tree[path].Stat; {
		case strings.HasPrefix(path, "/zookeeper"):
		case i%10 == 0:
			c.Must(t, proto.Request{Op: wire.OpSetData, Path: path, Data: []byte("changed"), Version: stat.Version})
		case i%10 == 1:
			c.Must(t, proto.Request{Op: wire.OpSetACL, Path: path, ACL: proto.Anyone(wire.PermRead), Version: stat.Aversion})
		case i%10 == 2 && stat.NumChildren == 0:
			c.Must(t, proto.Request{Op: wire.OpDelete, Path: path, Version: stat.Version})
		case i%10 == 3 && stat.EphemeralOwner == 0:
			c.Must(t, proto.Create(path+"/added-", nil, wire.ModePersistentSequential))
		}
	}
}
