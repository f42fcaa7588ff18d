package transport

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/paddock-zk/paddock/core/roster"
)

// A handshake is three exchanges. In each the caller speaks first.
//
//	preamble   "PDCK", the protocol's version, the kind of Auth; TLS starts after it
//	hello      a frame of JSON: who is speaking, and to whom
//	result     a frame of JSON: why the link is refused, or ""
//
// So either both ends have a link or neither has, and both can log why.
const (
	magic           = "PDCK"
	protocolVersion = 2

	maxHandshakeFrame = 4 << 10
	handshakeTimeout  = 5 * time.Second
)

const errZooKeeper = refusal("it seems to be Apache ZooKeeper, or a member that looks for one: " +
	"that is expected until every member has been swapped")

type hello struct {
	ID          roster.ID  `json:"id"`
	Run         string     `json:"run"`
	ClusterName string     `json:"clusterName"`
	Calling     *roster.ID `json:"calling,omitempty"` // the id that the caller expects
}

// shakeHands makes a link of a socket, or closes it. The server is the one that was dialed, or nil.
func (t *Transport) shakeHands(ctx context.Context, socket net.Conn, called *roster.Server) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	spare := context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Unix(1, 0)) })
	l := newLink(&t.Options, socket, called != nil)
	err := t.secure(ctx, l)
	if err == nil {
		err = t.introduce(ctx, l, called)
	}
	if !spare() {
		err = cmp.Or(err, os.ErrDeadlineExceeded)
	}
	if err == nil {
		return l, nil
	}
	l.end(err)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = refusal("it did not finish the handshake: it is stalled, or is not Paddock (Apache ZooKeeper cannot be a peer)")
	}
	return nil, err
}

// exchange has the caller speak and then listen, and the other end listen and then speak.
func (l *link) exchange(message []byte, listen func() error) error {
	if !l.dialed {
		if err := listen(); err != nil {
			return err
		}
	}
	if _, err := l.stream.Write(message); err != nil || !l.dialed {
		return err
	}
	return listen()
}

func (l *link) exchangeJSON(ours, theirs any) error {
	text, err := json.Marshal(ours)
	if err != nil {
		return err
	}
	return l.exchange(appendFrame(nil, text), func() error {
		var prefix [lengthBytes]byte
		if _, err := io.ReadFull(l.stream, prefix[:]); err != nil {
			return err
		}
		length := binary.BigEndian.Uint32(prefix[:])
		if length > maxHandshakeFrame {
			return refusal("its handshake is too long")
		}
		text := make([]byte, length)
		if _, err := io.ReadFull(l.stream, text); err != nil {
			return err
		}
		return json.Unmarshal(text, theirs)
	})
}

// secure exchanges preambles, and starts TLS if there is an Auth.
func (t *Transport) secure(ctx context.Context, l *link) (err error) {
	kind := plain
	if t.Auth != nil {
		kind = t.Auth.kind()
	} else if !IsLocal(l.socket.RemoteAddr()) {
		return errOffLoopback
	}
	var theirs [2]byte
	err = l.exchange(append([]byte(magic), protocolVersion, byte(kind)), func() error {
		if err := expectMagic(l.socket); err != nil {
			return err
		}
		_, err := io.ReadFull(l.socket, theirs[:])
		return err
	})
	switch version, theirKind := theirs[0], authKind(theirs[1]); {
	case err != nil:
	case version == 1:
		err = refusal("it is Paddock 0.1.0, which cannot share an ensemble with later releases: " +
			"upgrade every member, as CHANGELOG.md says under 0.2.0")
	case version != protocolVersion:
		err = refusal(fmt.Sprintf("it speaks version %d of the peer protocol, and this member version %d: run the same release on both",
			version, protocolVersion))
	case theirKind != kind:
		err = refusal(fmt.Sprintf("it has %v, and this member has %v: configure every member alike", theirKind, kind))
	case t.Auth != nil:
		l.stream, err = t.Auth.secure(ctx, l.socket, l.dialed)
	}
	return err
}

func expectMagic(socket io.Reader) error {
	var first [len(magic)]byte
	if _, err := io.ReadFull(socket, first[:]); err != nil || string(first[:]) == magic {
		return err
	}
	// How ZooKeeper opens an election, joins as a follower or an observer, and starts TLS.
	const election, follower, observer, tlsRecord = 0xffffffff, 11, 16, 0x1603
	const quorumSASL = 0x5f243501
	switch n := binary.BigEndian.Uint32(first[:]); {
	case n == observer || n == quorumSASL:
		return io.EOF // as each member that starts on ZooKeeper's directory asks, so it is worth no warning
	case n == election || n == follower || n>>16 == tlsRecord:
		return errZooKeeper
	}
	return refusal("it is not a Paddock member: peers use the first port of a server line, and clients the client port")
}

// introduce exchanges hellos and results.
func (t *Transport) introduce(ctx context.Context, l *link, called *roster.Server) error {
	ours := hello{ID: t.ID, Run: t.run, ClusterName: t.ClusterName}
	if called != nil {
		ours.Calling = &called.ID
	}
	if err := l.exchangeJSON(ours, &l.peer); err != nil {
		return err
	}
	objection := t.judge(ctx, l, ours)
	var ourVerdict, theirVerdict string
	if objection != nil {
		ourVerdict = objection.Error()
	}
	if err := cmp.Or(objection, l.exchangeJSON(ourVerdict, &theirVerdict)); err != nil || theirVerdict == "" {
		return err
	}
	return refusal(fmt.Sprintf("server %d says: %s", l.peer.ID, theirVerdict))
}

func (t *Transport) judge(ctx context.Context, l *link, ours hello) error {
	caller, answerer := l.peer, ours
	if l.dialed {
		caller, answerer = ours, l.peer
	}
	switch {
	case l.peer.ClusterName != t.ClusterName:
		return refusal(fmt.Sprintf("its paddock.clusterName is %q, and this member's is %q: correct the name, or the server lines",
			l.peer.ClusterName, t.ClusterName))
	case caller.Calling == nil:
		return refusal("its handshake names no server")
	case caller.ID == answerer.ID && caller.Run != answerer.Run:
		return refusal(fmt.Sprintf("two members have myid %d: give each its own", t.ID))
	case *caller.Calling != answerer.ID || caller.ID == answerer.ID:
		return refusal(fmt.Sprintf("server %d called the address of server.%d, and the member there has myid %d: "+
			"correct that myid file, or the server lines", caller.ID, *caller.Calling, answerer.ID))
	}
	if t.Auth != nil {
		if err := t.Auth.checkHost(ctx, l.stream, l.dialed, t.listedHosts(l.peer.ID)); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	_, err := t.makeRoom(l.peer, l.dialed)
	return err
}
