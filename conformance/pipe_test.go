package conformance

import (
	"bufio"
	"flag"
	"io"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/hosts/wazerohost/wasmtest"
)

var (
	pipeCommand = flag.String("pipe", "", "have TestPipe play against the host that this `command` runs; its arguments are separated by spaces")
	pipeOnDisk  = flag.Bool("pipe-disk", false, "have TestPipe also play on real directories")
)

// TestPipe is the whole suite for a host in another language.
func TestPipe(t *testing.T) {
	words := strings.Fields(*pipeCommand)
	if len(words) == 0 {
		t.Skip("it needs the flag -pipe")
	}
	pipe := StartPipe(t, wasmtest.Path(t), words[0], words[1:]...)
	others := []Host{{Name: "native-mem"}}
	if *pipeOnDisk {
		others = append(others, pipe.OnDisk("pipe-disk"))
	}
	Run(t, pipe.InMemory("pipe-mem"), others...)
	t.Run("wire", func(t *testing.T) { RunWire(t, pipe.Serve(t, "")) })
}

func TestABadResponseIsExplained(t *testing.T) {
	for response, want := range map[string]string{
		"Starting the JVM\n":   "print only to standard error",
		"\x00\x00\x00\x01\x00": "malformed",
		"\x00\x00\x00\x09":     "EOF",
		"\x00\x00\x00\x0c\x00\x00\x00\x04trap\x00\x00\x00\x00": "trap",
	} {
		pipe := &Pipe{requests: io.Discard, responses: bufio.NewReader(strings.NewReader(response))}
		if _, err := pipe.exchange("call", 1, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", response, err, want)
		}
	}
}
