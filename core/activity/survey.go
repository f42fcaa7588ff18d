package activity

import "github.com/paddock-zk/paddock/core/wire"

// OpSurvey is Paddock's own opcode. Its request is a buffer that holds a Question in JSON, and its
// reply a buffer that holds a Survey. It is for Paddock's commands alone, and may change with each release.
const OpSurvey wire.Op = 0x5044

// A Question chooses what a survey is to find or do. Each part is optional.
type Question struct {
	Load bool `json:"load,omitempty"`
	// Sessions asks for those in a range of ids. If there are many, only the first are given.
	Sessions *Range `json:"sessions,omitempty"`
	// History asks for the latest changes to the node at this path, and for who made them.
	History string `json:"history,omitempty"`
	// Expire is a session to end. It needs the super user.
	Expire int64 `json:"expire,omitempty"`
}

// A Range of session ids includes both ends.
type Range struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// A Survey answers a Question. The member that was asked gives all but the Members.
type Survey struct {
	Members  []Member  `json:"members"`
	Sessions []Session `json:"sessions,omitempty"`
	// More is true if the range has further sessions.
	More    bool     `json:"more,omitempty"`
	History *History `json:"history,omitempty"`
}

// A Member is one server's part of a Survey.
type Member struct {
	// ID is 0 for a standalone server.
	ID int64 `json:"id"`
	// Problem says why the rest is missing.
	Problem     string `json:"problem,omitempty"`
	Role        string `json:"role"`
	Zxid        int64  `json:"zxid"`
	Connections int    `json:"connections"`
	Load        *Load  `json:"load,omitempty"`
	// Clients are those of the chosen sessions that were last connected to this member.
	Clients []Connection `json:"clients,omitempty"`
	// Expired is true if it leads, and has proposed the end of the session.
	Expired bool `json:"expired,omitempty"`
}

// Load is a member's recent rates.
type Load struct {
	Total    Counts        `json:"total"`
	Sessions []SessionLoad `json:"sessions"`
	Paths    []PathLoad    `json:"paths"`
}

// SessionLoad is one connection's rates.
type SessionLoad struct {
	Client
	Counts
}

// PathLoad is the rates of the requests that name one path.
type PathLoad struct {
	Path string `json:"path"`
	Counts
}

// A Session is what every member knows of one that is open.
type Session struct {
	ID         int64 `json:"id"`
	TimeoutMs  int32 `json:"timeoutMs"`
	Ephemerals int   `json:"ephemerals"`
}

// A Connection is a session's latest. Only its Client is known once it has closed.
type Connection struct {
	Client
	Open       bool     `json:"open,omitempty"`
	Identities []string `json:"identities,omitempty"`
	TimeoutMs  int32    `json:"timeoutMs,omitempty"`
	Watches    int      `json:"watches,omitempty"`
}

// A History is what the transactions in memory show of one node.
type History struct {
	// Changes are the latest, newest first.
	Changes []Change `json:"changes"`
	// Searched counts the transactions that were looked at, and SinceMs is the time of the oldest.
	Searched int   `json:"searched"`
	SinceMs  int64 `json:"since"`
}

// A Change is what one transaction did to a node.
type Change struct {
	Zxid int64 `json:"zxid"`
	Time int64 `json:"time"`
	// Type is closeSession for the deletion of an ephemeral node at its session's end.
	Type string `json:"type"`
	// Session is 0 for the server's own work.
	Session int64 `json:"session"`
}
