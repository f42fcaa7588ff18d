package wire

// PasswordSize is the length of a session's password.
const PasswordSize = 16

// ConnectRequest is the first frame on a connection. It has no header.
type ConnectRequest struct {
	LastZxidSeen int64
	TimeoutMs    int32
	SessionID    int64 // 0 asks for a new session
	Password     []byte
	HasReadOnly  bool // old clients end the frame before the flag
	ReadOnly     bool
}

// Append appends the record, without a frame.
func (r *ConnectRequest) Append(dst []byte) []byte {
	dst = AppendInt32(dst, 0) // protocol version
	dst = AppendInt64(dst, r.LastZxidSeen)
	return appendSession(dst, r.TimeoutMs, r.SessionID, r.Password, r.HasReadOnly, r.ReadOnly)
}

// ConnectRequest reads a ConnectRequest.
func (d *Decoder) ConnectRequest() ConnectRequest {
	d.Int32()
	r := ConnectRequest{LastZxidSeen: d.Int64(), TimeoutMs: d.Int32(), SessionID: d.Int64(), Password: d.Buffer()}
	r.HasReadOnly, r.ReadOnly = d.optionalBool()
	return r
}

// ConnectResponse answers a ConnectRequest. A zero timeout means that the session has expired.
type ConnectResponse struct {
	TimeoutMs   int32
	SessionID   int64
	Password    []byte
	HasReadOnly bool // sent only to a client that sent the flag
	ReadOnly    bool
}

// Append appends the record, without a frame.
func (r *ConnectResponse) Append(dst []byte) []byte {
	dst = AppendInt32(dst, 0) // protocol version
	return appendSession(dst, r.TimeoutMs, r.SessionID, r.Password, r.HasReadOnly, r.ReadOnly)
}

// ConnectResponse reads a ConnectResponse.
func (d *Decoder) ConnectResponse() ConnectResponse {
	d.Int32()
	r := ConnectResponse{TimeoutMs: d.Int32(), SessionID: d.Int64(), Password: d.Buffer()}
	r.HasReadOnly, r.ReadOnly = d.optionalBool()
	return r
}

func appendSession(dst []byte, timeoutMs int32, id int64, password []byte, hasReadOnly, readOnly bool) []byte {
	dst = AppendInt32(dst, timeoutMs)
	dst = AppendInt64(dst, id)
	dst = AppendBuffer(dst, password)
	if hasReadOnly {
		dst = AppendBool(dst, readOnly)
	}
	return dst
}

func (d *Decoder) optionalBool() (present, value bool) {
	if len(d.rest) == 0 {
		return false, false
	}
	return true, d.Bool()
}
