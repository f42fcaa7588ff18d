// Package crash is a deterministic simulation of a standalone server whose disk fails.
//
// A seed decides the settings, the clients' requests, the clock, and the order of
// requests and disk work, down to single filesystem calls. Before each such call,
// a copy of the filesystem loses power or its process, and a new server must recover it.
// Then the seed is run again for each call, with that call failing.
//
// The judge is a model that shares no logic with the server. A recovered tree must be the
// model's after some prefix of the requests, and that prefix must hold all that any client has seen.
package crash
