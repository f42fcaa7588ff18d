//go:build bench && linux

package speed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proxy"
)

// load runs paddock bench against a side, and reads the side's CPU time meanwhile.
func load(t *testing.T, s side, flags string, length time.Duration) []figure {
	args := append([]string{"bench", "--json", "--timeout=2m", "--warmup=300ms", "--server=" + s.addrs(), "--duration=" + length.String()}, strings.Fields(flags)...)
	var output, complaints bytes.Buffer
	command := launch.PaddockCommand(t, args...)
	command.Stdout, command.Stderr = &output, &complaints
	ended := make(chan error)
	go func() { ended <- command.Run() }()
	var times []time.Time
	var used []time.Duration
	for running := true; running; {
		select {
		case err := <-ended:
			running = false
			if err != nil {
				t.Fatalf("paddock %v: %v: %s", args, err, &complaints)
			}
		case <-time.After(50 * time.Millisecond):
		}
		times, used = append(times, time.Now()), append(used, s.cpu())
	}

	var result struct {
		StartedAt                   time.Time
		OpsPerSecond, P50Ms, P999Ms float64
	}
	if err := json.Unmarshal(output.Bytes(), &result); err != nil {
		t.Fatal(err)
	}
	first, _ := slices.BinarySearchFunc(times, result.StartedAt, time.Time.Compare)
	last, _ := slices.BinarySearchFunc(times, result.StartedAt.Add(length), time.Time.Compare)
	cores := float64(used[last-1]-used[first]) / float64(times[last-1].Sub(times[first]))
	return []figure{
		{"ops/s", result.OpsPerSecond}, {"server CPU µs/op", 1e6 * cores / result.OpsPerSecond},
		{"p50 ms", result.P50Ms}, {"p99.9 ms", result.P999Ms},
	}
}

// warmZooKeeper starts ZooKeeper, and has its JIT compile both paths.
func warmZooKeeper(t *testing.T, members int) side {
	s := start(t, launch.ZooKeeper39AtFullSpeed(t), members)
	load(t, s, "--reads=0.5", *warmup*time.Duration(members)) // the members' compilers share the cores
	return s
}

func start(t *testing.T, program launch.Program, members int) side {
	if members == 1 {
		return side{program.Start(t, config)}
	}
	return program.StartEnsemble(t, launch.EnsembleConfigs(t, members, config))
}

func compareLoad(t *testing.T, name string, paddock, zooKeeper side, flags string) {
	t.Run(name, func(t *testing.T) {
		compare(t, paddock, zooKeeper, func(t *testing.T, s side) []figure { return load(t, s, flags, *seconds) })
	})
}

func TestStandalone(t *testing.T) {
	paddock, zooKeeper := start(t, launch.Paddock(t), 1), warmZooKeeper(t, 1)
	compareLoad(t, "getData", paddock, zooKeeper, "--reads=1")
	compareLoad(t, "setData", paddock, zooKeeper, "--reads=0")
	compareLoad(t, "set1KiB", paddock, zooKeeper, "--reads=0 --value-size=1024")
	compareLoad(t, "90%reads", paddock, zooKeeper, "--reads=0.9")
	compareLoad(t, "get100KiB", paddock, zooKeeper, "--reads=1 --value-size=102400 --nodes=100 --depth=2")
	compareLoad(t, "1000connections", paddock, zooKeeper, "--connections=1000 --depth=1")
	compareLoad(t, "oneClient", paddock, zooKeeper, "--reads=0 --connections=1 --depth=1")
	t.Run("wasm", func(t *testing.T) {
		compareLoad(t, "getData", start(t, launch.Wasm(t), 1), zooKeeper, "--reads=1")
	})
}

func TestThreeMembers(t *testing.T) {
	paddock, zooKeeper := start(t, launch.Paddock(t), 3), warmZooKeeper(t, 3)
	compareLoad(t, "setData", paddock, zooKeeper, "--reads=0")
	compareLoad(t, "300connections", paddock, zooKeeper, "--connections=300 --depth=1")
	compareLoad(t, "oneClientEach", paddock, zooKeeper, "--reads=0 --connections=3 --depth=1")
}

// TestDistantMembers gives each link a round trip of 5 ms.
func TestDistantMembers(t *testing.T) {
	startApart := func(program launch.Program) side {
		configs := launch.EnsembleConfigs(t, 3, config)
		network, _ := launch.BehindProxies(t, configs)
		for from := range len(configs) + 1 {
			for to := range len(configs) + 1 {
				network.Set(proxy.Route{From: from, To: to}, proxy.Condition{Delay: 2500 * time.Microsecond})
			}
		}
		return program.StartEnsemble(t, configs)
	}
	paddock, zooKeeper := startApart(launch.Paddock(t)), startApart(launch.ZooKeeper39AtFullSpeed(t))
	load(t, zooKeeper, "--reads=0.5", 3**warmup)
	compareLoad(t, "setData", paddock, zooKeeper, "--reads=0")
	compareLoad(t, "oneClientEach", paddock, zooKeeper, "--reads=0 --connections=3 --depth=1 --nodes=100")
}

func TestTLS(t *testing.T) {
	key, certificate := launch.SelfSigned(t, time.Now().Add(24*time.Hour))
	pem := filepath.Join(t.TempDir(), "keys.pem")
	if err := os.WriteFile(pem, append(key, certificate...), 0o600); err != nil {
		t.Fatal(err)
	}
	startSecure := func(program launch.Program) side {
		port := launch.FreePort(t)
		server := program.Start(t, config.With(
			"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory", "secureClientPortAddress=127.0.0.1",
			fmt.Sprint("secureClientPort=", port), "ssl.keyStore.location="+pem, "ssl.trustStore.location="+pem))
		server.Addr = fmt.Sprint("127.0.0.1:", port)
		return side{server}
	}
	paddock, zooKeeper := startSecure(launch.Paddock(t)), startSecure(launch.ZooKeeper39AtFullSpeed(t))
	flags := "--tls-ca=" + pem + " --tls-cert=" + pem
	load(t, zooKeeper, flags+" --reads=0.5", *warmup)
	compareLoad(t, "90%reads", paddock, zooKeeper, flags)
	compareLoad(t, "1000connections", paddock, zooKeeper, flags+" --connections=1000 --depth=1")
}

// TestJavaClient has ZooKeeper's own client make the load: 32 sessions, each with a thread that waits for every reply.
func TestJavaClient(t *testing.T) {
	compare(t, start(t, launch.Paddock(t), 1), warmZooKeeper(t, 1), func(t *testing.T, s side) []figure {
		command := launch.Java(t, os.Getenv("PADDOCK_ZK39_CLASSPATH"), "testdata/Load.java", s.addrs(), fmt.Sprint(seconds.Milliseconds()))
		figures := []figure{{name: "ops/s"}, {name: "p50 ms"}, {name: "p99.9 ms"}}
		must(fmt.Sscan(string(must(command.Output())), &figures[0].value, &figures[1].value, &figures[2].value))
		return figures
	})
}

func TestOtherLoads(t *testing.T) {
	paddock, zooKeeper := start(t, launch.Paddock(t), 1), warmZooKeeper(t, 1)
	compareLoad(t, "churn", paddock, zooKeeper, "--workload=churn")
	compareLoad(t, "multiOf50", paddock, zooKeeper, "--workload=multi --depth=4")
	compareLoad(t, "get1KiB", paddock, zooKeeper, "--reads=1 --value-size=1024")
	compareLoad(t, "get500KiB", paddock, zooKeeper, "--reads=1 --value-size=512000 --nodes=100 --depth=2")
	compareLoad(t, "set500KiB", paddock, zooKeeper, "--reads=0 --value-size=512000 --nodes=100 --depth=2")
	compareLoad(t, "5000connections", paddock, zooKeeper, "--connections=5000 --depth=1")
}

func TestRecipes(t *testing.T) {
	paddock, zooKeeper := start(t, launch.Paddock(t), 1), warmZooKeeper(t, 1)
	for _, name := range slices.Sorted(maps.Keys(recipes)) {
		t.Run(name, func(t *testing.T) { compare(t, paddock[0].Addr, zooKeeper[0].Addr, recipes[name]) })
	}
}

// TestLongChurn gives each server ten minutes of churn, and prints its memory each minute.
// Paddock purges as it goes, or at its rate it would fill the disk.
func TestLongChurn(t *testing.T) {
	for _, program := range []launch.Program{launch.Paddock(t, "-D", "paddock.purgeAfterSnapshot=true"), launch.ZooKeeper39AtFullSpeed(t)} {
		t.Run(program.Name, func(t *testing.T) {
			server := start(t, program, 1)
			for minute := 1; minute <= 10; minute++ {
				rate := load(t, server, "--workload=churn", time.Minute)[0].value
				fmt.Printf("%s: minute %2d, %s ops/s, %.1f MiB resident\n", t.Name(), minute, round(rate), residentMiB(server[0]))
			}
		})
	}
}

// TestObserver reads through two observers of one ZooKeeper: Paddock, and ZooKeeper's own.
func TestObserver(t *testing.T) {
	configs := launch.EnsembleConfigs(t, 2, config.With("standaloneEnabled=false"))
	for i := range configs {
		configs[i] = configs[i].With("server.2=" + configs[i].Settings["server.2"] + ":observer")
	}
	zooKeeper := side{launch.ZooKeeper39AtFullSpeed(t).StartEnsemble(t, configs)[1]}
	paddock := launch.Paddock(t).StartEnsemble(t, []launch.Config{{Settings: configs[0].With("paddock.observeZooKeeper=true").Settings}})
	load(t, zooKeeper, "--reads=1", *warmup)
	compareLoad(t, "getData", paddock, zooKeeper, "--reads=1")
}
