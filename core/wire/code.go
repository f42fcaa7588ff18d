package wire

// Code is the result of a request.
type Code int32

// The result codes that a server sends.
const (
	OK                      Code = 0
	RuntimeInconsistency    Code = -2
	MarshallingError        Code = -5
	Unimplemented           Code = -6
	BadArguments            Code = -8
	NewConfigNoQuorum       Code = -13
	NoNode                  Code = -101
	NoAuth                  Code = -102
	BadVersion              Code = -103
	NoChildrenForEphemerals Code = -108
	NodeExists              Code = -110
	NotEmpty                Code = -111
	SessionExpired          Code = -112
	InvalidACL              Code = -114
	AuthFailed              Code = -115
	SessionMoved            Code = -118
	NotReadOnly             Code = -119
	NoWatcher               Code = -121
	ReconfigDisabled        Code = -123
	AuthRequired            Code = -124
	QuotaExceeded           Code = -125
	Throttled               Code = -127
)

var codeNames = map[Code]string{
	OK: "OK", RuntimeInconsistency: "RuntimeInconsistency", MarshallingError: "MarshallingError",
	Unimplemented: "Unimplemented", BadArguments: "BadArguments", NoNode: "NoNode", NoAuth: "NoAuth",
	NewConfigNoQuorum: "NewConfigNoQuorum",
	BadVersion:        "BadVersion", NoChildrenForEphemerals: "NoChildrenForEphemerals",
	NodeExists: "NodeExists", NotEmpty: "NotEmpty", SessionExpired: "SessionExpired",
	InvalidACL: "InvalidACL", AuthFailed: "AuthFailed", SessionMoved: "SessionMoved",
	NotReadOnly: "NotReadOnly", NoWatcher: "NoWatcher", ReconfigDisabled: "ReconfigDisabled",
	QuotaExceeded: "QuotaExceeded", Throttled: "Throttled", AuthRequired: "SessionClosedRequireAuth",
}

// String returns ZooKeeper's name for the code.
func (c Code) String() string { return nameOf(codeNames, c) }
