// Package wasi is the filesystem of a WebAssembly guest: the directories that
// its host has preopened. It is empty unless built with GOOS=wasip1.
//
// Its files are fsbackend.Datasyncers. They are not Preallocators, because
// fd_allocate reserves nothing under wazero or Node. WASI has no locks, so the
// host must lock the directory before it starts the guest.
package wasi
