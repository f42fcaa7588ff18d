//go:build bench && linux

package speed

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

var (
	pairs   = flag.Int("pairs", 5, "how many times each server takes its turn")
	seconds = flag.Duration("turn", 2*time.Second, "how long one turn is measured")
	warmup  = flag.Duration("warmup", 15*time.Second, "how long the JVM is loaded before the first turn")
)

func TestMain(m *testing.M) { launch.Main(m) }

// Both servers have their defaults, but for the limit on connections from one address.
var config = launch.Config{}.With("tickTime=2000", "maxClientCnxns=0")

// A figure is one measurement of one turn.
type figure struct {
	name  string
	value float64
}

// A side is a server, or an ensemble.
type side []*launch.Server

func (s side) addrs() string {
	var addrs []string
	for _, server := range s {
		addrs = append(addrs, server.Addr)
	}
	return strings.Join(addrs, ",")
}

// compare runs turn on Paddock and on ZooKeeper in alternation. It prints the median of each
// figure, and of the ratio between a pair's.
func compare[T any](t *testing.T, paddock, zooKeeper T, turn func(*testing.T, T) []figure) {
	var names []string
	var ours, theirs, ratios [][]float64
	for range *pairs {
		a, b := turn(t, paddock), turn(t, zooKeeper)
		for i := range a {
			if i == len(names) {
				names, ours, theirs, ratios = append(names, a[i].name), append(ours, nil), append(theirs, nil), append(ratios, nil)
			}
			ours[i], theirs[i] = append(ours[i], a[i].value), append(theirs[i], b[i].value)
			ratios[i] = append(ratios[i], a[i].value/b[i].value)
		}
	}
	fmt.Printf("%s\n", t.Name())
	for i, name := range names {
		fmt.Printf("  %-20s Paddock %10s   ZooKeeper %10s   ratio %6.3g  (%.3g to %.3g)\n",
			name, round(median(ours[i])), round(median(theirs[i])), median(ratios[i]), slices.Min(ratios[i]), slices.Max(ratios[i]))
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func round(v float64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", v), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func proc(server *launch.Server, file string) string {
	return string(must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", server.Process().Pid, file))))
}

// cpu returns the user and system time that the side has used.
func (s side) cpu() (total time.Duration) {
	const clockTick = 10 * time.Millisecond
	for _, server := range s {
		_, afterName, _ := strings.Cut(proc(server, "stat"), ") ")
		for _, ticks := range strings.Fields(afterName)[11:13] {
			total += time.Duration(must(strconv.Atoi(ticks))) * clockTick
		}
	}
	return total
}

func residentMiB(server *launch.Server) float64 {
	_, rest, _ := strings.Cut(proc(server, "status"), "VmRSS:")
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) / 1024
}
