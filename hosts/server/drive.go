package server

import (
	"slices"
	"time"

	"github.com/paddock-zk/paddock/core"
)

// Drive runs call, which may use the engine, under its lock, unless it is closed. Then it wakes the
// lanes that have work and, outside the lock, sends the engine's output.
func (s *Server) Drive(call func(now core.Time)) {
	var few [32]*conn
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return
	}
	call(s.clock())
	s.engine.Drain(s.deliver)
	toFlush := append(few[:0], s.toFlush...)
	clear(s.toFlush)
	s.toFlush = s.toFlush[:0]
	if s.closed || s.engine.Err() != nil {
		s.requestStop()
	} else if s.reopening == 0 {
		s.wakeLanes()
	}
	flush := s.options.Flush
	s.mu.Unlock()
	if flush != nil {
		flush()
	}
	// Waking thousands of watchers is a system call each, which should use all cores and delay no commit.
	for ; len(toFlush) > flushesPerGoroutine; toFlush = toFlush[flushesPerGoroutine:] {
		go flushAll(slices.Clone(toFlush[:flushesPerGoroutine]))
	}
	flushAll(toFlush)
}

const flushesPerGoroutine = 256

func flushAll(conns []*conn) {
	for _, c := range conns {
		c.flush()
	}
}

func (s *Server) collect(output core.Output) {
	if c := s.conns[output.Conn]; c != nil {
		c.post(output)
		s.toFlush = append(s.toFlush, c)
	}
}

func (s *Server) wakeLanes() {
	for lane, wake := range s.wake {
		if !s.working[lane] && s.engine.Ready(core.Lane(lane)) {
			s.working[lane] = true
			wake <- struct{}{} // never blocks: there is one for each time that working is set
		}
	}
}

// work runs one lane's jobs.
func (s *Server) work(lane core.Lane) {
	for {
		select {
		case <-s.stop:
			return
		case <-s.wake[lane]:
		}
		s.runJobs(lane, s.nextJob(lane))
	}
}

// runJobs goes on until the lane is idle, or until another goroutine has taken it over.
func (s *Server) runJobs(lane core.Lane, run func()) {
	for ; run != nil; run = s.nextJob(lane) {
		began := time.Now()
		run()
		took, handedOver := time.Since(began), false
		s.Drive(func(now core.Time) { handedOver = s.finishJob(lane, took, now) })
		if handedOver {
			return
		}
	}
}

// beginJob is where every job starts, whichever goroutine is to run it. It is called under the lock, and may return nil.
func (s *Server) beginJob(lane core.Lane) (run func()) {
	if !s.acceptsJobs() {
		return nil
	}
	return s.engine.Begin(lane)
}

// finishJob is called under the lock. If a batch is waiting, its sync starts on a new goroutine, while
// this one applies and answers the last. finishJob reports whether that goroutine has taken the lane over.
func (s *Server) finishJob(lane core.Lane, took time.Duration, now core.Time) (handedOver bool) {
	s.timeJob(lane, took)
	if _, parallel := s.engine.(parallelEngine); parallel {
		if next := s.beginJob(lane); next != nil {
			s.workers.Go(func() { s.runJobs(lane, next) })
			handedOver = true
		}
	}
	s.engine.Finish(lane, now)
	return handedOver
}

// acceptsJobs is false when the engine is about to be closed, which does the rest.
func (s *Server) acceptsJobs() bool {
	select {
	case <-s.stop:
		return false
	default:
		return s.reopening == 0
	}
}

// nextJob is separate from Finish so that a batch also includes what arrived while the last one's replies went out.
func (s *Server) nextJob(lane core.Lane) (run func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	run = s.beginJob(lane)
	if run == nil {
		s.working[lane] = false
		s.idle.Broadcast()
	}
	return run
}

func (s *Server) tick(now core.Time) (nextElapsedMs int64) {
	s.spawnReader(now)
	s.reportAllSent(now) // or a client that has read everything could seem to have stalled
	return s.engine.Tick(now)
}

func (s *Server) runTicks() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-timer.C:
		}
		s.Drive(func(now core.Time) {
			timer.Reset(time.Duration(min(s.tick(now)-now.ElapsedMs, time.Hour.Milliseconds())) * time.Millisecond)
		})
	}
}
