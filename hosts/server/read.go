package server

import (
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/nonblock"
)

func (c *conn) serve() {
	if c.handshakeTLS() {
		c.read()
	} else {
		c.end()
	}
}

// read goes on until the connection ends, or another goroutine or an event loop has taken it over.
func (c *conn) read() {
	buf := make([]byte, minReadBuffer)
	defer func() { c.server.buffers.releaseRead(buf) }()
	for {
		c.await(func() bool { return !c.paused || c.closing })
		n, err := c.socket.Read(buf)
		if n > 0 && (c.begun || c.begin(buf[:n])) && c.receive(buf[:n]) {
			return
		}
		if err != nil {
			c.end()
			return
		}
		if c.lendToLoop() {
			return
		}
		buf = c.server.buffers.resizeRead(buf, n)
	}
}

// begin looks at a connection's first bytes, and reports whether the engine is to have them.
func (c *conn) begin(data []byte) bool {
	c.begun = true
	if data[0] == 'm' { // of mntr; a handshake starts with 0
		c.server.refreshHostMetrics()
	}
	if isResumption(data) && nonblock.HasEnded(c.socket) {
		c.server.logger.Info("ignoring a handshake whose client has already gone", "client", c.socket.RemoteAddr().String())
		return false
	}
	return true
}

// isResumption reports whether data starts with a handshake that would take a session from its present connection.
func isResumption(data []byte) bool {
	frames := wire.NewDecoder(data)
	handshake := wire.NewDecoder(frames.Buffer())
	return handshake.ConnectRequest().SessionID != 0 && !handshake.Failed()
}

// An input is bytes from a connection, with the count of its sent bytes that the engine has still to hear of.
type input struct {
	conn *conn
	data []byte
	sent int
}

// receiveAll is called under the lock.
func (s *Server) receiveAll(inputs []input, now core.Time) {
	for _, in := range inputs {
		if in.sent > 0 {
			s.engine.Sent(in.conn.id, in.sent, now)
		}
		s.engine.Receive(in.conn.id, in.data, now)
	}
}

func (c *conn) receive(data []byte) (readerSpawned bool) {
	rest := input{c, data, c.takeUnreported()}
	if rest.answerReads() {
		c.flush()
	}
	if len(rest.data) == 0 {
		return false
	}
	s := c.server
	group, isFirst := s.inbox.add(rest)
	if !isFirst {
		group.taken.Wait()
		return false
	}
	var commit func()
	s.Drive(func(now core.Time) {
		s.inbox.close(group)
		s.receiveAll(group.inputs, now)
		if len(group.inputs) == 1 && isOneFrame(rest.data) {
			commit = s.beginInlineCommit(c)
		}
	})
	s.inbox.close(group) // in case the server has stopped
	group.taken.Done()
	return commit != nil && s.runInlineCommit(commit)
}

// answerReads answers the reads at the start of the input, sharing the engine with other
// connections, if there is nothing to do but read. If it reports true, a flush must follow.
func (in *input) answerReads() (answered bool) {
	if !core.OnlyReads(in.data) {
		return false
	}
	c, s := in.conn, in.conn.server
	s.mu.RLock()
	defer s.mu.RUnlock()
	reader, ok := s.engine.(parallelEngine)
	if !ok || s.closed {
		return false
	}
	taken := reader.ReceiveReads(c.id, in.data, in.sent, s.clock(), c.deliver)
	if taken > 0 {
		in.data, in.sent = in.data[taken:], 0
	}
	return taken > 0
}
