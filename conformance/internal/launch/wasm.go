package launch

import (
	"os/exec"
	"testing"

	"github.com/paddock-zk/paddock/hosts/wazerohost/wasmtest"
)

// Wasm is `paddock serve --engine=wasm`, with a module that is built from this checkout and already compiled.
func Wasm(t testing.TB) Program {
	t.Helper()
	program, cacheHome := Paddock(t, "--engine=wasm", "--wasm-module", wasmtest.Path(t)), wasmtest.CacheHome(t)
	command := program.command
	program.command = func(zooCfg string, properties []string) *exec.Cmd {
		cmd := command(zooCfg, properties)
		cmd.Env = append(cmd.Environ(), "XDG_CACHE_HOME="+cacheHome)
		return cmd
	}
	return program
}

var wasmDeployment = Deployment{Name: "wasm", Start: func(t testing.TB, config Config) string {
	t.Helper()
	return Wasm(t).Start(t, config).Addr
}}
