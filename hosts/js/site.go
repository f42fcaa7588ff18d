// Package js holds the explorer's page, and the npm package's code that it loads.
package js

import "embed"

// Site is the explorer, as static files. It also needs paddock.wasm and files.json beside index.html.
//
//go:embed index.html explorer src/*.js
var Site embed.FS
