// Package activity finds a server's busiest sessions and paths, in fixed memory, and
// defines the survey by which a client asks one member about the whole ensemble.
package activity

import (
	"math"
	"math/rand/v2"
	"net/netip"
	"sync"

	"github.com/paddock-zk/paddock/core/wire"
)

// A Kind is what a client did, or was sent.
type Kind uint8

// The kinds. Each is sampled apart, so that a few writes show among many reads.
const (
	Read Kind = iota
	Write
	WatchEvent
	kinds
)

const (
	// The first exactSamples of each kind in a window are all taken. After that the mean
	// gap grows by one for each samplesPerStep, so n requests cost about 4√n samples.
	exactSamples   = 256
	samplesPerStep = 8
	// largeBytes is the size from which each request is counted: a few of them can be most of the bytes.
	largeBytes = 16 << 10
	// maxTextBytes cuts a path or a user's name.
	maxTextBytes = 256
)

// A Sampler chooses which of one connection's requests are counted. Its zero value takes the next of each kind.
type Sampler struct{ skip, extraWeight [kinds]int32 }

// Due reports whether a request must be given to Meter.Add. It is all that most requests cost.
func (s *Sampler) Due(kind Kind, bytes int) bool {
	s.skip[kind]--
	return s.skip[kind] < 0 || bytes >= largeBytes
}

// A Client is who made a request.
type Client struct {
	Session int64  `json:"session"`
	Address string `json:"address"`
	User    string `json:"user,omitempty"`
}

// A Sample is one request, or one step of a multi.
type Sample struct {
	Kind    Kind
	Bytes   int
	Path    []byte
	Session int64
	Address netip.AddrPort
	User    string
}

type window struct {
	startMs         int64
	samples         [kinds]int
	total           Counts
	sessions, paths table
}

// A Meter counts over the last whole window and the present one. Calls of Add may overlap one another, but no other call.
type Meter struct {
	mu             sync.Mutex
	random         rand.PCG
	present, older *window
	key            []byte // scratch
}

// NewMeter returns one that has counted nothing.
func NewMeter() *Meter { return &Meter{present: &window{}, older: &window{}} }

// Rotate forgets the older window, and begins a new one. The caller should then zero its Samplers.
func (m *Meter) Rotate(nowMs int64) {
	m.present, m.older = m.older, m.present
	w := m.present
	w.startMs, w.samples, w.total = nowMs, [kinds]int{}, Counts{}
	w.sessions.clear()
	w.paths.clear()
}

// Add counts a request for which the Sampler was Due.
func (m *Meter) Add(sampler *Sampler, s *Sample) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w, weight := m.present, 1.0
	if s.Bytes >= largeBytes {
		sampler.skip[s.Kind]++ // it takes no part in the sampling
	} else {
		weight += float64(sampler.extraWeight[s.Kind])
		w.samples[s.Kind]++
		m.chooseNext(sampler, s.Kind)
	}
	counts := Counts{Bytes: weight * float64(s.Bytes)}
	*[kinds]*float64{&counts.Reads, &counts.Writes, &counts.WatchEvents}[s.Kind] = weight
	w.total.Add(counts)
	w.paths.add(s.Path[:min(len(s.Path), maxTextBytes)], counts, &w.total)
	m.key = wire.AppendText(wire.AppendInt64(m.key[:0], s.Session), s.User[:min(len(s.User), maxTextBytes)])
	m.key, _ = s.Address.AppendBinary(m.key) // never fails
	w.sessions.add(m.key, counts, &w.total)
}

// chooseNext gives each later request one chance in n, and the weight n. So the counts have
// no bias, even against a client that repeats a fixed series of requests.
func (m *Meter) chooseNext(sampler *Sampler, kind Kind) {
	extra := max(m.present.samples[kind]-exactSamples, 0) / samplesPerStep
	sampler.skip[kind], sampler.extraWeight[kind] = 0, int32(extra)
	if extra > 0 {
		uniform := float64(m.random.Uint64()>>11+1) / (1 << 53)
		sampler.skip[kind] = int32(math.Log(uniform) / math.Log(float64(extra)/float64(extra+1)))
	}
}

// Load returns the rates, with the n busiest sessions and paths by each measure.
func (m *Meter) Load(nowMs int64, n int) *Load {
	perSecond := 1000 / float64(max(nowMs-m.older.startMs, 1000))
	load := &Load{Total: m.older.total}
	load.Total.Add(m.present.total)
	load.Total.scale(perSecond)
	for _, r := range busiest(n, perSecond, &m.older.paths, &m.present.paths) {
		load.Paths = append(load.Paths, PathLoad{string(r.key), r.counts})
	}
	for _, r := range busiest(n, perSecond, &m.older.sessions, &m.present.sessions) {
		d, address := wire.NewDecoder(r.key), netip.AddrPort{}
		session, user := d.Int64(), d.Text()
		_ = address.UnmarshalBinary(d.Rest()) // as Add wrote it
		load.Sessions = append(load.Sessions, SessionLoad{Client{session, address.String(), user}, r.counts})
	}
	return load
}
