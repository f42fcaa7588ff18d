// Package js holds the npm package's code, for the explorer's page to load.
package js

import "embed"

// Source is the folder src.
//
//go:embed src/*.js
var Source embed.FS
