package transport

import (
	"fmt"
	"slices"

	"github.com/paddock-zk/paddock/core/roster"
)

// carry runs a link whose handshake is done, until it ends.
func (t *Transport) carry(l *link) {
	l.socket.beginQueueing()
	if !t.add(l) {
		l.end(nil)
		return
	}
	t.goroutines.Go(func() { l.write(t.ctx) })
	l.end(l.read(func(messages [][]byte) { t.receiver.Deliver(l.peer.ID, messages) }))
	t.remove(l)
}

// add makes a link one of its peer's, once those that it supersedes have gone.
func (t *Transport) add(l *link) bool {
	for {
		t.changing.Lock()
		t.mu.Lock()
		stale, err := t.makeRoom(l.peer, l.dialed)
		if err == nil && stale == nil {
			break
		}
		t.mu.Unlock()
		t.changing.Unlock()
		if err != nil {
			return false // the next handshake gives the reason
		}
		stale.end(refusal("a newer link has replaced it"))
		<-stale.removed
	}
	defer t.changing.Unlock()
	p := t.peers[l.peer.ID]
	isFirst := p == nil
	if isFirst {
		p = &peer{run: l.peer.Run}
		t.peers[l.peer.ID] = p
	}
	p.links = append(p.links, l)
	t.mu.Unlock()
	if isFirst {
		t.Logger.Info("linked to a peer", "peer", l.peer.ID, "address", l.socket.RemoteAddr().String())
	}
	t.receiver.LinkUp(l.peer.ID)
	return true
}

// makeRoom returns a link that must end before a new one is added, or why none can be. The caller holds mu.
func (t *Transport) makeRoom(h hello, dialed bool) (stale *link, err error) {
	p := t.peers[h.ID]
	switch {
	case p == nil && len(t.peers) >= maxPeers:
		return nil, refusal(fmt.Sprintf("server %d has %d peers already", t.ID, maxPeers))
	case p == nil:
		return nil, nil
	case p.run != h.Run && dialed: // the process at the listed address is the true one
		return p.links[0], nil
	case p.run != h.Run:
		return nil, refusal(fmt.Sprintf("server %d is linked to another process with myid %d: give each member its own myid "+
			"(if that member has only restarted, this clears by itself)", t.ID, h.ID))
	}
	// A process dials again only when it has given up its last link.
	if i := slices.IndexFunc(p.links, func(l *link) bool { return l.dialed == dialed }); i >= 0 {
		return p.links[i], nil
	}
	return nil, nil
}

func (t *Transport) remove(l *link) {
	defer close(l.removed)
	t.changing.Lock()
	defer t.changing.Unlock()
	id := l.peer.ID
	t.mu.Lock()
	p := t.peers[id]
	p.links = slices.DeleteFunc(p.links, func(other *link) bool { return other == l })
	if len(p.links) == 0 {
		delete(t.peers, id)
	}
	t.mu.Unlock()
	t.receiver.LinkDown(id)
	if t.ctx.Err() == nil && (len(p.links) == 0 || isRefusal(l.cause)) {
		t.Logger.Warn("lost a link to a peer", "peer", id, "reason", l.cause)
	}
}

// listedHosts returns the hosts in a peer's server line, if it has one.
func (t *Transport) listedHosts(id roster.ID) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if target := t.targets[id]; target != nil {
		return target.Hosts()
	}
	return nil
}
