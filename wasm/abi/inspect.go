package abi

// The commands that read files without serving them. Each gives a Result: a string of JSON.
// Their kinds start apart from the engine's, so that each run can grow.
const (
	OpenView    Kind = iota + 51 // string folder → the health of its files
	ViewTree                     // long zxid, string search, int count, that many string paths → the rows of a tree
	ViewNode                     // long zxid, string path → one node, or null
	ViewHistory                  // long from, long to, string path, int limit, optional bool with children → transactions
	ViewTime                     // long milliseconds → a zxid
)
