// Package abi is the contract between paddock.wasm and its hosts, as docs/abi.md
// describes it, and the host's side of that contract for hosts written in Go.
//
// One call into the module carries a batch of commands, and returns a batch of
// outputs. Both are runs of records, in ZooKeeper's own big-endian encoding:
//
//	int32 kind | int32 length | length bytes of fields
package abi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"path"
	"strings"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
)

// Version changes when a host written for the last one could go wrong. New kinds of record do not change it.
const Version = 1

// The module's exports.
const (
	ExportVersion = "paddock_abi_version" // () → version
	ExportBuffer  = "paddock_buffer"      // (size) → address at which to write that many bytes of commands
	ExportCall    = "paddock_call"        // () → address of an int32 length and that many bytes of outputs
)

// CheckVersion explains a module's version, if it is not this package's.
func CheckVersion(version uint32) error {
	if version == Version {
		return nil
	}
	return fmt.Errorf("the module speaks ABI version %d, and this host speaks version %d: use the paddock.wasm that was built with it",
		version, Version)
}

// A Kind says what a record is.
type Kind int32

// The commands, with their fields and the outputs that they give. Most are the core.Engine method of that name.
const (
	Open          Kind = iota + 1 // buffer entropy, string JSON of OpenOptions
	Close                         // none
	Clock                         // long wallMs, long elapsedMs; holds for the commands that follow
	Connect                       // int conn, string peer
	Receive                       // int conn, buffer data
	Sent                          // int conn, int count
	Disconnect                    // int conn
	Drain                         // → Send for each connection that has output
	Tick                          // → Result, long nextElapsedMs
	Begin                         // int lane → Result, bool begun
	Run                           // int lane
	Finish                        // int lane
	ExpireSession                 // long id → Result, bool found
	Report                        // int parts → Result, string JSON of a monitor.Report
	PutFile                       // string path, buffer data
	GetFiles                      // string directory → File for each one below it
	Crash                         // long seed; 0 loses all that is unsynced
	Control                       // string JSON of a monitor.Command → Result, int result
	Certify                       // int conn, string subject
	Settle                        // none; runs the jobs of both lanes until they are idle
)

// The outputs.
const (
	Status    Kind = iota + 101 // int ready, a bit for each lane; string failure; long waitMs. It ends each batch
	Send                        // int conn, bool close, bool paused, buffer data, bool discard
	Log                         // string JSON of a LogRecord
	Result                      // the fields that its command gives
	Refusal                     // string reason; the rest of the batch was dropped
	File                        // string path, buffer data
	LostReply                   // int tag, string JSON of a request
)

// OpenOptions is the argument of Open. A missing key keeps its default.
type OpenOptions struct {
	Settings core.Settings `json:"settings"`
	// Memory keeps the files inside the module, in place of the host's preopened directories.
	Memory bool `json:"memory"`
	// LogLevel is the lowest level to log.
	LogLevel slog.Level `json:"logLevel"`
}

// DecodeOptions reads JSON over the defaults in options, and refuses a key that it does not know.
func DecodeOptions(text []byte, options any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(options); err != nil {
		return fmt.Errorf("cannot read the options or settings (%w): check their names and types against docs/abi.md", err)
	}
	return nil
}

// A LogRecord is one line of the engine's log.
type LogRecord struct {
	Level   slog.Level `json:"level"`
	Message string     `json:"message"`
	// Fields alternates keys and values.
	Fields []any `json:"fields"`
}

// DirMode is the mode for the directories that a host creates.
const DirMode fs.FileMode = 0o750

// FileMode returns the mode for a file that the module creates, which WASI cannot carry.
// ZooKeeper must be able to read logs and snapshots, and no one else the session secret.
func FileMode(name string) fs.FileMode {
	if strings.HasPrefix(path.Base(name), "paddock.state") {
		return 0o600
	}
	return 0o644
}

// A Batch is encoded records.
type Batch []byte

// Add appends a record. Each field is an int32, an int64, a bool, a string or a []byte.
func (b *Batch) Add(kind Kind, fields ...any) {
	out, mark := wire.BeginFrame(wire.AppendInt32(*b, int32(kind)))
	for _, field := range fields {
		switch v := field.(type) {
		case int32:
			out = wire.AppendInt32(out, v)
		case int64:
			out = wire.AppendInt64(out, v)
		case bool:
			out = wire.AppendBool(out, v)
		case string:
			out = wire.AppendText(out, v)
		case []byte:
			out = append(wire.AppendInt32(out, int32(len(v))), v...)
		default:
			panic("abi: a field of a type that has no encoding")
		}
	}
	*b = wire.EndFrame(out, mark)
}

// Reset empties the batch, and frees its memory if it has grown large.
func (b *Batch) Reset() {
	const keptBytes = 8 << 20
	*b = (*b)[:0]
	if cap(*b) > keptBytes {
		*b = nil
	}
}

// Records yields each record's kind and fields. A record that is truncated comes last, as kind 0.
func (b Batch) Records() iter.Seq2[Kind, wire.Decoder] {
	return func(yield func(Kind, wire.Decoder) bool) {
		for d := wire.NewDecoder(b); len(d.Rest()) > 0; {
			kind, fields := Kind(d.Int32()), d.Take(int(d.Int32()))
			if d.Failed() {
				kind = 0
			}
			if !yield(kind, wire.NewDecoder(fields)) {
				return
			}
		}
	}
}
