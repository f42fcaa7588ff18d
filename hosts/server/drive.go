package server

import (
	"time"

	"github.com/paddock-zk/paddock/core"
)

// Drive runs call, which may use the engine, under its lock, unless it is closed. Then it wakes the
// lanes that have work and, outside the lock, sends what the engine put out.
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
	s.mu.Unlock()
	for _, c := range toFlush {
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
		for run := s.nextJob(lane); run != nil; run = s.nextJob(lane) {
			began := time.Now()
			run()
			took := time.Since(began)
			s.Drive(func(now core.Time) {
				s.timeJob(lane, took)
				s.engine.Finish(lane, now)
			})
		}
	}
}

// nextJob is apart from Finish so that a batch also takes in what arrived while the last one's replies went out.
func (s *Server) nextJob(lane core.Lane) (run func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.stop: // closing the engine does the rest
	default:
		if s.reopening == 0 {
			run = s.engine.Begin(lane)
		}
	}
	if run == nil {
		s.working[lane] = false
		s.idle.Broadcast()
	}
	return run
}

func (s *Server) keepTime() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-timer.C:
		}
		s.Drive(func(now core.Time) {
			timer.Reset(time.Duration(min(s.engine.Tick(now)-now.ElapsedMs, time.Hour.Milliseconds())) * time.Millisecond)
		})
	}
}
