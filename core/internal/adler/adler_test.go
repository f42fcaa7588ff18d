package adler

import (
	"bytes"
	"hash/adler32"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestSumIsAdler32HoweverItIsCut(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random, inputs := rand.New(source), [][]byte{bytes.Repeat([]byte{0xff}, 3<<20+5)}
	for size := range 300 {
		inputs = append(inputs, make([]byte, size))
		_, _ = source.Read(inputs[len(inputs)-1])
	}
	for _, input := range inputs {
		cut := random.IntN(len(input) + 1)
		if got, want := Empty.Add(input[:cut]).Add(input[cut:]), adler32.Checksum(input); uint32(got) != want {
			t.Fatalf("%d bytes cut at %d: got %#x, want %#x", len(input), cut, got, want)
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	for _, size := range []int{170, 64 << 10} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			input := make([]byte, size)
			b.SetBytes(int64(size))
			for b.Loop() {
				Empty.Add(input)
			}
		})
	}
}
