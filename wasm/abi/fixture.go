package abi

import (
	"encoding/json"
	"log/slog"
)

// The commands of a fixture: a test server with all its controls, inside the module.
const (
	NewFixture      Kind = iota + 71 // string JSON of FixtureOptions
	SeedFile                         // string name, buffer data
	SeedNode                         // string path, buffer data
	Start                            // buffer entropy
	Stop                             // none
	Step                             // none
	Advance                          // long ms
	Now                              // → Result, long wallMs
	DropConnections                  // int count, that many long sessions
	Stall                            // int count, that many long sessions → Result, int stall
	Resume                           // int stall
	LoseNextReply                    // int tag, string path → later, LostReply
	Requests                         // → Result, string JSON of a list of requests
	ClearRequests                    // none
	ExportFiles                      // → File for each one in version-2, by its name
)

// FixtureOptions is the argument of NewFixture. All of it is optional.
type FixtureOptions struct {
	// Settings holds changes to the fixture's defaults, as in OpenOptions.
	Settings       json.RawMessage `json:"settings"`
	ManualClock    bool            `json:"manualClock"`
	RecordRequests bool            `json:"recordRequests"`
	// Address is where the host listens, if it has a socket.
	Address string `json:"address"`
	// DataDir, DataLogDir and SeedDataDirs are among the host's preopened directories.
	DataDir      *string    `json:"dataDir"`
	DataLogDir   *string    `json:"dataLogDir"`
	SeedDataDirs []string   `json:"seedDataDirs"`
	LogLevel     slog.Level `json:"logLevel"`
}
