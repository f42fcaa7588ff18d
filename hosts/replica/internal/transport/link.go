package transport

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// A frame is a big-endian length and a message. An empty one only shows that the link is alive.
	lengthBytes = 4

	// idleBufferBytes is the largest buffer that a link keeps from one keep-alive to the next.
	idleBufferBytes = 64 << 10

	// maxFlushBytes is the most that flush writes itself. More is worth waking the link's goroutine for.
	maxFlushBytes = 16 << 10

	// lingerTime is how long a closing Transport's last messages have to leave.
	lingerTime = 100 * time.Millisecond
)

// A link is one connection to a peer, after its handshake.
type link struct {
	options *Options
	peer    hello
	dialed  bool
	address string   // that was dialed
	stream  net.Conn // socket, or TLS over it
	socket  *queuedSocket

	mu     sync.Mutex
	outbox []byte
	wake   chan struct{}

	writing sync.Mutex // guards batch, and keeps batches in order
	batch   []byte

	endOnce sync.Once
	cause   error // set before ended is closed
	ended   chan struct{}
	removed chan struct{} // closed once the Receiver has heard of the end
}

func newLink(options *Options, socket net.Conn, dialed bool) *link {
	queued := newQueuedSocket(socket)
	return &link{
		options: options, socket: queued, stream: queued, dialed: dialed,
		wake: make(chan struct{}, 1), ended: make(chan struct{}), removed: make(chan struct{}),
	}
}

// end closes the socket, not the stream: TLS would wait to say goodbye.
func (l *link) end(cause error) {
	l.endOnce.Do(func() {
		l.cause = cause
		close(l.ended)
		_ = l.socket.Close() // what is lost is reported by LinkDown
	})
}

func appendFrame(frames, message []byte) []byte {
	return append(binary.BigEndian.AppendUint32(frames, uint32(len(message))), message...)
}

func (l *link) post(message []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.outbox)+lengthBytes+len(message) > l.options.MaxQueuedBytes {
		l.end(refusal(fmt.Sprintf("the peer has fallen %d bytes behind in reading", len(l.outbox))))
		return
	}
	l.outbox = appendFrame(l.outbox, message)
}

// flush sends what has been posted, without blocking. It writes a few messages itself, which saves waking a thread.
func (l *link) flush() {
	if l.writing.TryLock() {
		done := l.socket.isDrained() && l.writeOutbox(maxFlushBytes) && l.socket.isDrained()
		l.writing.Unlock()
		if done {
			return
		}
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// writeOutbox is called under l.writing. It reports false, and does nothing, if the outbox is over the limit.
func (l *link) writeOutbox(limit int) (written bool) {
	l.mu.Lock()
	written = len(l.outbox) <= limit
	if written {
		l.batch, l.outbox = l.outbox, l.batch[:0]
	}
	l.mu.Unlock()
	if written && len(l.batch) > 0 {
		if _, err := l.stream.Write(l.batch); err != nil {
			l.end(err)
		}
	}
	return written
}

// write sends what flush has left, again and again, until the link or ctx ends.
func (l *link) write(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { _ = l.socket.SetWriteDeadline(time.Now().Add(lingerTime)) })()
	// A link that carries no messages must not seem dead.
	keepAlive := time.NewTicker(l.options.Silence / 4)
	defer keepAlive.Stop()
	for isLast := false; !isLast; {
		mayShrink := false
		select {
		case <-l.ended:
			return
		case <-ctx.Done():
			isLast = true
		case <-l.wake:
		case <-keepAlive.C:
			l.post(nil)
			mayShrink = true
		}
		l.writing.Lock()
		if mayShrink && cap(l.batch) > idleBufferBytes {
			l.batch = nil
		}
		l.writeOutbox(l.options.MaxQueuedBytes)
		err := l.socket.drain()
		l.writing.Unlock()
		if err != nil {
			l.end(err)
			return
		}
	}
	l.end(net.ErrClosed)
}

// read delivers messages until the link fails, and says why it did.
func (l *link) read(deliver func(messages [][]byte)) error {
	frames := frameBuffer{limit: l.options.MaxMessageBytes}
	for {
		// The time that deliver takes is not the peer's silence.
		_ = l.socket.SetReadDeadline(time.Now().Add(l.options.Silence)) // if it is closed, Read says so
		n, readErr := l.stream.Read(frames.space())
		messages, err := frames.filled(n)
		if len(messages) > 0 {
			deliver(messages)
		}
		switch {
		case err != nil:
			return err
		case errors.Is(readErr, os.ErrDeadlineExceeded):
			return refusal(fmt.Sprintf("it has been silent for %v", l.options.Silence))
		case readErr != nil:
			return readErr
		}
	}
}

// A frameBuffer cuts a stream into messages.
type frameBuffer struct {
	limit      int
	buf        []byte
	start, end int  // the part of buf that is read and not yet cut
	needed     int  // the size of the frame at start, if its length has arrived
	mayShrink  bool // a keep-alive has come since buf was last made
	messages   [][]byte
}

// space returns where to read next. It invalidates the last messages.
func (f *frameBuffer) space() []byte {
	rest, size := f.buf[f.start:f.end], max(f.needed, idleBufferBytes)
	if len(f.buf) < size || f.mayShrink && len(f.buf) > size {
		f.buf, f.messages = make([]byte, size), nil
		copy(f.buf, rest)
	} else if f.start > 0 {
		copy(f.buf, rest)
	}
	f.start, f.end, f.mayShrink = 0, len(rest), false
	return f.buf[f.end:]
}

// filled returns the messages that n more bytes have completed.
func (f *frameBuffer) filled(n int) ([][]byte, error) {
	f.end += n
	f.messages, f.needed = f.messages[:0], 0
	for f.end-f.start >= lengthBytes {
		length := int64(binary.BigEndian.Uint32(f.buf[f.start:]))
		if length > int64(f.limit) {
			return f.messages, refusal(fmt.Sprintf("it sent a message of %d bytes, and the limit is %d: "+
				"give every member the same jute.maxbuffer", length, f.limit))
		}
		next := f.start + lengthBytes + int(length)
		if next > f.end {
			f.needed = next - f.start
			break
		}
		if length == 0 {
			f.mayShrink = true
		} else {
			f.messages = append(f.messages, f.buf[f.start+lengthBytes:next:next])
		}
		f.start = next
	}
	return f.messages, nil
}
