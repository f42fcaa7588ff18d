package main

import (
	"runtime"
	"unsafe"

	"github.com/paddock-zk/paddock/fsbackend/wasi"
	"github.com/paddock-zk/paddock/wasm/abi"
	"github.com/paddock-zk/paddock/wasm/internal/reactor"
)

var instance = reactor.New(wasi.New())

//go:wasmexport paddock_abi_version
func version() uint32 { return abi.Version }

//go:wasmexport paddock_buffer
func buffer(size uint32) *byte { return unsafe.SliceData(instance.Buffer(int(size))) }

//go:wasmexport paddock_call
func call() *byte {
	// Nothing runs between calls, or preempts one. Without a turn, the collector's
	// goroutines leave a cycle open for so long that garbage fills the memory.
	runtime.Gosched()
	return unsafe.SliceData(instance.Call())
}
