package explorer

import (
	"embed"
	"io/fs"

	"github.com/paddock-zk/paddock/hosts/js"
)

var (
	//go:embed index.html
	index embed.FS
	//go:embed page
	page embed.FS
)

// staticFiles returns the site's files, by the folder that holds them. The folders
// are the same as in hosts/, so that the page's imports also work in the source tree.
func staticFiles() map[string]fs.FS {
	return map[string]fs.FS{"/": index, "/explorer/": page, "/js/": js.Source}
}
