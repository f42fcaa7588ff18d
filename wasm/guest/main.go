// Command guest is paddock.wasm: the engine and its storage as a WASI reactor. docs/abi.md describes its exports.
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o paddock.wasm ./wasm/guest
package main

// A reactor's main never runs.
func main() {}
