package reactor

import (
	"encoding/json"
	"strconv"

	"github.com/paddock-zk/paddock/core/fixture"
)

// A jsonRequest is a recorded request, with only the fields that its op has.
type jsonRequest struct {
	Session    string         `json:"session"` // a JSON number would be rounded in some languages
	Op         string         `json:"op"`
	Path       *string        `json:"path,omitempty"`
	Data       *[]byte        `json:"data,omitempty"`
	Version    *int32         `json:"version,omitempty"`
	Watch      *bool          `json:"watch,omitempty"`
	Ephemeral  *bool          `json:"ephemeral,omitempty"`
	Sequential *bool          `json:"sequential,omitempty"`
	Items      *[]jsonRequest `json:"items,omitempty"`
}

func toJSON(r fixture.Request) jsonRequest {
	j := jsonRequest{Session: strconv.FormatInt(r.Session, 10), Op: r.Op, Path: &r.Path}
	switch r.Op {
	case "create", "create2", "createContainer", "createTTL":
		j.Data, j.Ephemeral, j.Sequential = new([]byte(r.Data)), &r.Ephemeral, &r.Sequential
	case "setData":
		j.Data, j.Version = new([]byte(r.Data)), &r.Version
	case "delete", "check", "setACL":
		j.Version = &r.Version
	case "exists", "getData", "getChildren", "getChildren2":
		j.Watch = &r.Watch
	case "multi", "multiRead":
		j.Path, j.Items = nil, new(listToJSON(r.Items))
	default:
		if r.Path == "" {
			j.Path = nil
		}
	}
	return j
}

func listToJSON(requests []fixture.Request) []jsonRequest {
	list := make([]jsonRequest, len(requests))
	for i, request := range requests {
		list[i] = toJSON(request)
	}
	return list
}

func encodeJSON(value any) []byte {
	text, _ := json.Marshal(value) // it holds nothing that JSON cannot
	return text
}
