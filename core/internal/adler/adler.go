// Package adler computes Adler-32 eight bytes at a time. hash/adler32 takes one at a
// time, which made it the largest single cost of a write, and a sixth of a start.
package adler

import "encoding/binary"

// A Sum is the checksum of some bytes.
type Sum uint32

// Empty is the checksum of no bytes.
const Empty Sum = 1

const (
	modulus = 65521
	// runBytes cannot overflow the sums.
	runBytes = 1 << 20
	// blockBytes cannot overflow a lane.
	blockBytes = 64

	// The even or the odd bytes of a word lie in four lanes of 16 bits.
	// The top lane of their product with one of these is their weighted sum.
	lanes       = 0x00ff_00ff_00ff_00ff
	ones        = 0x0001_0001_0001_0001
	evenWeights = 0x0008_0006_0004_0002
	oddWeights  = 0x0007_0005_0003_0001
)

// Add returns the checksum of the bytes so far and then p.
func (s Sum) Add(p []byte) Sum {
	low, high := uint64(s&0xffff), uint64(s>>16)
	for len(p) > 0 {
		run := p[:min(len(p), runBytes)]
		p = p[len(run):]
		for ; len(run) >= blockBytes; run = run[blockBytes:] {
			sum, weighted := sumBlock((*[blockBytes]byte)(run))
			high += blockBytes*low + weighted
			low += sum
		}
		for ; len(run) >= 8; run = run[8:] {
			word := binary.LittleEndian.Uint64(run)
			even, odd := word&lanes, word>>8&lanes
			high += 8*low + (even*evenWeights+odd*oddWeights)>>48
			low += (even + odd) * ones >> 48
		}
		for _, b := range run {
			low += uint64(b)
			high += low
		}
		low, high = low%modulus, high%modulus
	}
	return Sum(high<<16 | low)
}

// sumBlock returns the sum of the bytes, and their sum with weights from 64 down to 1.
func sumBlock(block *[blockBytes]byte) (sum, weighted uint64) {
	// Words are added whole, and their odd bytes taken out at the end. The earlier sums count each word once for each word after it.
	var words, odd, earlierWords, earlierOdd uint64
	add := func(at int) {
		word := binary.LittleEndian.Uint64(block[at:])
		earlierWords, earlierOdd = earlierWords+words, earlierOdd+odd
		words, odd = words+word, odd+word>>8&lanes
	}
	// The compiler unrolls no loop.
	add(0)
	add(8)
	add(16)
	add(24)
	add(32)
	add(40)
	add(48)
	add(56)
	even, earlier := words-odd<<8, earlierWords-earlierOdd<<8+earlierOdd
	return (even + odd) * ones >> 48, 8*(earlier*ones>>48) + even*evenWeights>>48 + odd*oddWeights>>48
}
