package activity

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"sync"
	"testing"
)

func (m *Meter) count(sampler *Sampler, session int64, kind Kind, path string, bytes int) {
	if sampler.Due(kind, bytes) {
		m.Add(sampler, &Sample{Kind: kind, Bytes: bytes, Path: []byte(path), Session: session, Address: netip.MustParseAddrPort("192.0.2.1:7"), User: "u"})
	}
}

func countsOf(load *Load, path string) Counts {
	if i := slices.IndexFunc(load.Paths, func(p PathLoad) bool { return p.Path == path }); i >= 0 {
		return load.Paths[i].Counts
	}
	return Counts{}
}

func TestALightLoadIsExactAndPasses(t *testing.T) {
	m, sampler := NewMeter(), &Sampler{}
	for range 100 {
		m.count(sampler, 5, Read, "/a", 10)
		m.count(sampler, 5, WatchEvent, "/a", 2)
	}
	m.Rotate(2000)
	want := SessionLoad{Client{5, "192.0.2.1:7", "u"}, Counts{Reads: 50, Bytes: 600, WatchEvents: 50}}
	if load := m.Load(2000, 5); !slices.Equal(load.Sessions, []SessionLoad{want}) || countsOf(load, "/a") != want.Counts || load.Total != want.Counts {
		t.Errorf("got %+v", load)
	}
	m.Rotate(4000)
	if load := m.Load(4000, 5); len(load.Paths)+len(load.Sessions) > 0 {
		t.Errorf("still %+v", load)
	}
}

func TestTheBusiestShowAmongAMillionPaths(t *testing.T) {
	const clients, each = 4, 250_000
	m := NewMeter()
	var running sync.WaitGroup
	for session := range int64(clients) {
		running.Go(func() {
			var sampler Sampler
			for i := range each {
				switch {
				case i%25_000 == 1:
					m.count(&sampler, session, Write, "/rare", 5)
					m.count(&sampler, session, Read, "/large", 1<<20)
				case i%4 == 0:
					m.count(&sampler, session, Read, "/hot", 10)
				default:
					m.count(&sampler, session, Read, fmt.Sprint("/", session, "/", i), 10)
				}
			}
		})
	}
	running.Wait()
	load := m.Load(1000, 3)
	isNear := func(got, want float64) bool { return math.Abs(got/want-1) < 0.25 } // about seven standard deviations
	if !isNear(countsOf(load, "/hot").Reads, clients*each/4) || !isNear(load.Total.Reads, clients*each) ||
		countsOf(load, "/rare").Writes != 40 || countsOf(load, "/large").Bytes != 40<<20 {
		t.Errorf("got %+v", load)
	}
	if samples := m.present.samples[Read]; samples > clients*each/100 {
		t.Errorf("it took %d samples", samples)
	}
}
