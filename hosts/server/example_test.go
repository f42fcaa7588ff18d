package server_test

import (
	"fmt"
	"io"
	"log"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
)

// A server in memory, on a free loopback port. Leave Fs out to use the real disk.
func Example() {
	settings := core.DefaultSettings()
	settings.DataDir = "/data"
	running, err := server.Start(server.Options{Settings: settings, Fs: mem.New()})
	if err != nil {
		log.Fatal(err)
	}

	conn, _, err := zk.Connect([]string{running.Addr()}, 10*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(conn.Create("/greeting", []byte("hello"), 0, zk.WorldACL(zk.PermAll)))
	conn.Close()

	if err := running.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: /greeting <nil>
}

// Any afero.Fs will do, and is left holding a ZooKeeper data directory.
func ExampleStart_ownFilesystem() {
	fs, settings := afero.NewMemMapFs(), core.DefaultSettings()
	settings.DataDir = "/data"
	settings.PreAllocKB = 64 // a write to a MemMapFs costs as much as the padding after it
	running, err := server.Start(server.Options{Settings: settings, Fs: fs})
	if err != nil {
		log.Fatal(err)
	}
	if err := running.Close(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(afero.Exists(fs, "/data/version-2/snapshot.0"))
	// Output: true <nil>
}
