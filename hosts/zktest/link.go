package zktest

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/core/wire"
)

const lengthBytes = 4 // at the start of each frame

var pingFrame = wire.AppendBuffer(nil, wire.AppendRequestHeader(nil, wire.XidPing, wire.OpPing))

// A link carries one connection's frames between the client's socket and the server.
// There is a pipe for each direction, so that either can end before the other.
type link struct {
	port                 *clientPort
	client               net.Conn
	toServer, fromServer net.Conn
	sending              sync.Mutex // keeps frames whole, and pings in the order of l.pings

	// These are guarded by port.mu.
	session  int64 // as the client asked for it, and then as the server granted it
	greeted  bool  // the handshake has been answered
	unframed bool  // the client sent a four-letter word, or nonsense
	isCut    bool
	writes   map[int32]Request // unanswered, by xid
	pings    []pinger          // unanswered, oldest first
}

type pinger bool

const (
	byClient  pinger = false
	byFixture pinger = true
)

func newLink(port *clientPort, client net.Conn) (*link, net.Conn) {
	l, end := &link{port: port, client: client, writes: map[int32]Request{}}, serverEnd{client: client}
	l.toServer, end.Conn = net.Pipe()
	l.fromServer, end.out = net.Pipe()
	return l, end
}

func (l *link) cut() {
	l.port.mu.Lock()
	defer l.port.mu.Unlock()
	l.cutLocked()
}

func (l *link) cutLocked() {
	for _, conn := range []net.Conn{l.client, l.toServer, l.fromServer} {
		_ = conn.Close() // losing what is in flight is the point
	}
	l.isCut = true
	delete(l.port.links, l)
	l.port.changed.Broadcast()
}

// isStalled needs port.mu.
func (l *link) isStalled() bool {
	for stall := range l.port.stalls {
		if stall.includes(l) {
			return true
		}
	}
	return false
}

// await waits until the link is cut or ready, which is called under port.mu, and reports which.
func (l *link) await(ready func() bool) (isOpen bool) {
	l.port.mu.Lock()
	defer l.port.mu.Unlock()
	for !l.isCut && !ready() {
		l.port.changed.Wait()
	}
	return !l.isCut
}

func (l *link) awaitPassage() (isOpen bool) { return l.await(func() bool { return !l.isStalled() }) }

func (l *link) carryRequests() {
	in := bufio.NewReader(l.client)
	frame, ok := readFrame(in, l.port.maxFrameBytes)
	if ok {
		hello := wire.NewDecoder(frame[lengthBytes:])
		l.port.update(func() { l.session = hello.ConnectRequest().SessionID })
		// Waiting for the answer gives each later request its session.
		ok = l.awaitPassage() && l.send(frame, func() {}) && l.await(func() bool { return l.greeted })
	} else {
		l.port.update(func() { l.unframed = true })
	}
	for ok {
		frame, ok = readFrame(in, l.port.maxFrameBytes)
		ok = ok && l.awaitPassage() && l.send(frame, func() { l.noteRequest(frame) })
	}
	// The server decides what becomes of anything that is not a frame.
	if l.awaitPassage() {
		l.sending.Lock()
		_, _ = in.WriteTo(l.toServer) // either way, this direction is over
		_ = l.toServer.Close()
		l.sending.Unlock()
	}
}

// send calls note under port.mu, and then hands the server a frame.
func (l *link) send(frame []byte, note func()) (ok bool) {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.port.update(note)
	_, err := l.toServer.Write(frame)
	return err == nil
}

func (l *link) noteRequest(frame []byte) {
	d := wire.NewDecoder(frame[lengthBytes:])
	xid, op := d.Int32(), wire.Op(d.Int32())
	if xid == wire.XidPing {
		l.pings = append(l.pings, byClient)
	}
	if op == wire.OpPing || d.Failed() {
		return
	}
	request := decodeRequest(&d, op, l.session)
	l.port.history.add(request)
	if request.writesUnder("") {
		l.writes[xid] = request
	}
}

// ping pings in the client's name, if the client could have, and returns once the server has heard it.
func (l *link) ping() {
	var able bool
	l.port.update(func() { able = l.greeted && !l.isStalled() })
	// A pipe has no buffer, and the server acts on what it has read before it reads again.
	// So the ping has been heard once the empty write is taken, whether or not the client reads its replies.
	if able && l.send(pingFrame, func() { l.pings = append(l.pings, byFixture) }) {
		l.send(nil, func() {})
	}
}

func (l *link) carryReplies() {
	defer l.cut()
	defer l.awaitPassage() // a stall holds back the close too
	in := bufio.NewReader(l.fromServer)
	if _, err := in.Peek(1); err != nil {
		return
	}
	var unframed bool
	if l.port.update(func() { unframed = l.unframed }); unframed {
		_, _ = in.WriteTo(l.client) // either way, the connection is over
		return
	}
	for {
		frame, ok := readFrame(in, math.MaxInt32-lengthBytes)
		if !ok {
			return
		}
		var deliver bool
		l.port.update(func() { deliver = l.noteReply(frame) })
		if deliver && l.awaitPassage() {
			if _, err := l.client.Write(frame); err != nil {
				return
			}
		}
	}
}

func (l *link) noteReply(frame []byte) (deliver bool) {
	d := wire.NewDecoder(frame[lengthBytes:])
	if !l.greeted {
		l.greeted, l.session = true, cmp.Or(d.ConnectResponse().SessionID, l.session)
		return true
	}
	header := d.ReplyHeader()
	if header.Xid == wire.XidPing && len(l.pings) > 0 {
		deliver, l.pings = l.pings[0] == byClient, l.pings[1:]
		return deliver
	}
	write, isWrite := l.writes[header.Xid]
	delete(l.writes, header.Xid)
	// A multi reports its failure in its items.
	applied := isWrite && header.Err == wire.OK && (len(write.Items) == 0 || d.MultiHeader().Op != wire.OpError)
	if applied && l.port.takeLoss(write) {
		l.cutLocked()
	}
	return !l.isCut
}

// readFrame returns a frame with its length. It leaves a length above the limit unread.
func readFrame(in *bufio.Reader, limit int) (frame []byte, ok bool) {
	prefix, err := in.Peek(lengthBytes)
	if err != nil || int64(binary.BigEndian.Uint32(prefix)) > int64(limit) {
		return nil, false
	}
	frame = make([]byte, lengthBytes+int(binary.BigEndian.Uint32(prefix)))
	_, err = io.ReadFull(in, frame)
	return frame, err == nil
}

// A serverEnd is a link as the server sees it. The embedded Conn is the pipe that it reads.
type serverEnd struct {
	net.Conn
	out, client net.Conn
}

func (e serverEnd) Write(b []byte) (int, error) { return e.out.Write(b) }
func (e serverEnd) RemoteAddr() net.Addr        { return e.client.RemoteAddr() }
func (e serverEnd) Close() error                { return errors.Join(e.Conn.Close(), e.out.Close()) }

func (e serverEnd) SetDeadline(t time.Time) error {
	return errors.Join(e.Conn.SetDeadline(t), e.out.SetDeadline(t))
}
