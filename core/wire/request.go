package wire

// CreateMode is the flags field of a create request.
type CreateMode int32

// The create modes.
const (
	ModePersistent CreateMode = iota
	ModeEphemeral
	ModePersistentSequential
	ModeEphemeralSequential
	ModeContainer
	ModeTTL
	ModeTTLSequential
)

// Valid reports whether the protocol defines the mode.
func (m CreateMode) Valid() bool { return m >= ModePersistent && m <= ModeTTLSequential }

// Ephemeral reports whether the node ends with its session.
func (m CreateMode) Ephemeral() bool { return m == ModeEphemeral || m == ModeEphemeralSequential }

// Sequential reports whether the server appends a counter to the name.
func (m CreateMode) Sequential() bool {
	return m == ModePersistentSequential || m == ModeEphemeralSequential || m == ModeTTLSequential
}

// TTL reports whether the node has a time to live.
func (m CreateMode) TTL() bool { return m == ModeTTL || m == ModeTTLSequential }

// The values of Request.Kind in addWatch.
const (
	AddWatchPersistent int32 = 0
	AddWatchRecursive  int32 = 1
)

// The values of Request.Kind in checkWatches and removeWatches.
const (
	WatcherChildren int32 = iota + 1
	WatcherData
	WatcherAny
	WatcherPersistent
	WatcherRecursive
)

// AnyVersion matches whatever version a node has.
const AnyVersion int32 = -1

// Request is the body of any request that names one path, alone or inside a
// multi. Each opcode uses only some of the fields.
type Request struct {
	Op      Op
	Path    []byte
	Data    []byte     // creates, setData
	ACL     []byte     // creates, setACL: an encoded vector
	Mode    CreateMode // creates
	TTL     int64      // createTTL, in milliseconds
	Version int32      // delete, setData, setACL, check
	Watch   bool       // exists, getData, getChildren, getChildren2
	Kind    int32      // addWatch, checkWatches, removeWatches
}

// Request reads the body of a request into r. It fails for an opcode that names no path.
func (d *Decoder) Request(op Op, r *Request) {
	*r = Request{Op: op, Path: d.Buffer()}
	switch op {
	case OpCreate, OpCreate2, OpCreateContainer, OpCreateTTL:
		r.Data, r.ACL, r.Mode = d.Buffer(), d.EncodedACLs(), CreateMode(d.Int32())
		if op == OpCreateTTL {
			r.TTL = d.Int64()
		}
	case OpDelete, OpCheck:
		r.Version = d.Int32()
	case OpSetData:
		r.Data, r.Version = d.Buffer(), d.Int32()
	case OpSetACL:
		r.ACL, r.Version = d.EncodedACLs(), d.Int32()
	case OpExists, OpGetData, OpGetChildren, OpGetChildren2:
		r.Watch = d.Bool()
	case OpAddWatch, OpCheckWatches, OpRemoveWatches:
		r.Kind = d.Int32()
	case OpGetACL, OpSync, OpGetEphemerals, OpGetAllChildrenNumber:
	default:
		d.Fail()
	}
}

// Append appends the body, without a header.
func (r *Request) Append(dst []byte) []byte {
	dst = AppendBuffer(dst, r.Path)
	switch r.Op {
	case OpCreate, OpCreate2, OpCreateContainer, OpCreateTTL:
		dst = append(AppendBuffer(dst, r.Data), r.ACL...)
		dst = AppendInt32(dst, int32(r.Mode))
		if r.Op == OpCreateTTL {
			dst = AppendInt64(dst, r.TTL)
		}
	case OpDelete, OpCheck:
		dst = AppendInt32(dst, r.Version)
	case OpSetData:
		dst = AppendInt32(AppendBuffer(dst, r.Data), r.Version)
	case OpSetACL:
		dst = AppendInt32(append(dst, r.ACL...), r.Version)
	case OpExists, OpGetData, OpGetChildren, OpGetChildren2:
		dst = AppendBool(dst, r.Watch)
	case OpAddWatch, OpCheckWatches, OpRemoveWatches:
		dst = AppendInt32(dst, r.Kind)
	}
	return dst
}

// RequestHeaderSize is the length of the xid and opcode that start a request.
const RequestHeaderSize = 8

// AppendRequestHeader appends what precedes a request's body.
func AppendRequestHeader(dst []byte, xid int32, op Op) []byte {
	return AppendInt32(AppendInt32(dst, xid), int32(op))
}

// SetWatches restores a client's watches on a new connection.
type SetWatches struct {
	RelativeZxid          int64 // the last zxid that the client saw
	Data, Exist, Child    [][]byte
	Persistent, Recursive [][]byte // setWatches2 only
}

// SetWatches reads the body of setWatches or setWatches2.
func (d *Decoder) SetWatches(op Op) SetWatches {
	r := SetWatches{RelativeZxid: d.Int64(), Data: d.Buffers(nil), Exist: d.Buffers(nil), Child: d.Buffers(nil)}
	if op == OpSetWatches2 {
		r.Persistent, r.Recursive = d.Buffers(nil), d.Buffers(nil)
	}
	return r
}

// Append appends the body of setWatches or setWatches2.
func (r *SetWatches) Append(dst []byte, op Op) []byte {
	dst = AppendInt64(dst, r.RelativeZxid)
	dst = AppendBuffers(AppendBuffers(AppendBuffers(dst, r.Data), r.Exist), r.Child)
	if op == OpSetWatches2 {
		dst = AppendBuffers(AppendBuffers(dst, r.Persistent), r.Recursive)
	}
	return dst
}

// Auth adds an identity to a connection.
type Auth struct {
	Scheme      string
	Credentials []byte
}

// Auth reads the body of an auth request.
func (d *Decoder) Auth() Auth {
	d.Int32() // an unused type field
	return Auth{Scheme: d.Text(), Credentials: d.Buffer()}
}

// Append appends the body, without a header.
func (r *Auth) Append(dst []byte) []byte {
	return AppendBuffer(AppendText(AppendInt32(dst, 0), r.Scheme), r.Credentials)
}

// Reconfig asks for a new membership: either a whole one, or changes to the present one.
type Reconfig struct {
	Joining, Leaving, Members []byte // comma-separated, or nil
	FromVersion               int64  // -1 matches any
}

// Reconfig reads the body of a reconfig request.
func (d *Decoder) Reconfig() Reconfig {
	return Reconfig{Joining: d.Buffer(), Leaving: d.Buffer(), Members: d.Buffer(), FromVersion: d.Int64()}
}

// Append appends the body, without a header.
func (r *Reconfig) Append(dst []byte) []byte {
	return AppendInt64(AppendBuffer(AppendBuffer(AppendBuffer(dst, r.Joining), r.Leaving), r.Members), r.FromVersion)
}
