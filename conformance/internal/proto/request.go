// Package proto is the client's half of ZooKeeper's protocol, without a socket:
// requests as plain values, and replies decoded into values that can be compared.
//
// It can encode what no real client would send, and it decodes strictly: a
// reply with a byte too many is an error.
package proto

import (
	"fmt"
	"strings"

	"github.com/paddock-zk/paddock/core/wire"
)

// Null stands for the null string wherever a request or a reply holds a string.
const Null = "\x00null"

// Request is any request after the handshake. Each opcode uses only some of the fields.
type Request struct {
	Op      wire.Op
	Path    string
	Data    []byte     // also the credentials of auth and the token of sasl; nil is null
	ACL     []wire.ACL // nil is null
	Mode    wire.CreateMode
	TTL     int64
	Version int32
	Watch   bool
	Kind    int32            // addWatch, checkWatches, removeWatches
	Scheme  string           // auth
	Items   []Request        // multi, multiRead
	Watches *wire.SetWatches // setWatches, setWatches2
	Cut     int              // bytes to leave off the end of the body
}

// Anyone returns the ACL that gives perms to every client.
func Anyone(perms wire.Perm) []wire.ACL {
	return []wire.ACL{{Perms: perms, Scheme: "world", ID: "anyone"}}
}

// Create returns a request for a node that is open to all. Its reply has a Stat.
func Create(path string, data []byte, mode wire.CreateMode) Request {
	return Request{Op: CreateOp(mode), Path: path, Data: data, ACL: Anyone(wire.PermAll), Mode: mode}
}

// CreateOp returns the opcode that a client which wants a Stat uses for mode.
func CreateOp(mode wire.CreateMode) wire.Op {
	switch {
	case mode.TTL():
		return wire.OpCreateTTL
	case mode == wire.ModeContainer:
		return wire.OpCreateContainer
	}
	return wire.OpCreate2
}

// Login returns the request that adds the digest identity of "user:password".
func Login(credentials string) Request {
	return Request{Op: wire.OpAuth, Scheme: "digest", Data: []byte(credentials)}
}

// AppendBody appends what follows the request's header. An unknown opcode has no body.
func (r Request) AppendBody(dst []byte) []byte {
	start := len(dst)
	switch r.Op {
	case wire.OpMulti, wire.OpMultiRead:
		for _, item := range r.Items {
			dst = item.AppendBody(wire.MultiHeader{Op: item.Op, Err: -1}.Append(dst))
		}
		dst = wire.AppendMultiEnd(dst)
	case wire.OpSetWatches, wire.OpSetWatches2:
		dst = r.Watches.Append(dst, r.Op)
	case wire.OpAuth:
		dst = wire.AppendBuffer(appendString(wire.AppendInt32(dst, 0), r.Scheme), r.Data)
	case wire.OpSASL:
		dst = wire.AppendBuffer(dst, r.Data)
	case wire.OpReconfig: // joining, leaving, new members, the version to replace
		dst = wire.AppendInt64(wire.AppendBuffer(appendString(appendString(dst, Null), Null), r.Data), -1)
	default:
		if r.namesPath() {
			body := wire.Request{
				Op: r.Op, Path: bytesOf(r.Path), Data: r.Data, ACL: encodeACL(r.ACL),
				Mode: r.Mode, TTL: r.TTL, Version: r.Version, Watch: r.Watch, Kind: r.Kind,
			}
			dst = body.Append(dst)
		}
	}
	return dst[:max(start, len(dst)-r.Cut)]
}

func (r Request) namesPath() bool {
	switch r.Op {
	case wire.OpDelete, wire.OpDeleteContainer, wire.OpSetData, wire.OpSetACL, wire.OpCheck,
		wire.OpExists, wire.OpGetData, wire.OpGetACL, wire.OpGetChildren, wire.OpGetChildren2,
		wire.OpSync, wire.OpGetEphemerals, wire.OpGetAllChildrenNumber,
		wire.OpAddWatch, wire.OpCheckWatches, wire.OpRemoveWatches:
		return true
	}
	return r.Op.IsCreate()
}

// String gives the opcode and the fields that are set, on one line.
func (r Request) String() string {
	line := fields{r.Op.String()}
	line.add(r.namesPath(), "%q", r.Path)
	line.add(r.Scheme != "", "scheme=%q", r.Scheme)
	line.add(r.Data != nil, "data=%.60q", r.Data)
	line.add(r.ACL != nil, "acl=%s", formatACL(r.ACL))
	line.add(r.Mode != 0, "mode=%d", r.Mode)
	line.add(r.TTL != 0, "ttl=%d", r.TTL)
	line.add(r.Version != 0, "version=%d", r.Version)
	line.add(r.Watch, "watch=%t", r.Watch)
	line.add(r.Kind != 0, "kind=%d", r.Kind)
	line.add(r.Items != nil, "%s", joinItems(r.Items))
	if w := r.Watches; w != nil {
		line.add(true, "since=%#x data=%q exist=%q child=%q persistent=%q recursive=%q",
			w.RelativeZxid, w.Data, w.Exist, w.Child, w.Persistent, w.Recursive)
	}
	line.add(r.Cut != 0, "cut=%d", r.Cut)
	return strings.Join(line, " ")
}

type fields []string

func (f *fields) add(isSet bool, format string, args ...any) {
	if isSet {
		*f = append(*f, fmt.Sprintf(format, args...))
	}
}

func formatACL(list []wire.ACL) string {
	var entries fields
	for _, entry := range list {
		entries.add(true, "%q=%d", entry.Scheme+":"+entry.ID, entry.Perms)
	}
	return fmt.Sprint(entries)
}

func encodeACL(list []wire.ACL) []byte {
	if list == nil {
		return wire.AppendBuffer(nil, nil)
	}
	dst := wire.AppendInt32(nil, int32(len(list)))
	for _, entry := range list {
		dst = appendString(appendString(wire.AppendInt32(dst, int32(entry.Perms)), entry.Scheme), entry.ID)
	}
	return dst
}

func appendString(dst []byte, s string) []byte { return wire.AppendBuffer(dst, bytesOf(s)) }

func bytesOf(s string) []byte {
	if s == Null {
		return nil
	}
	return []byte(s)
}

func joinItems[T fmt.Stringer](items []T) string {
	var list fields
	for _, item := range items {
		list.add(true, "%s", item)
	}
	return "{" + strings.Join(list, "; ") + "}"
}
