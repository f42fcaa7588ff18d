// Package adler computes Adler-32 eight bytes at a time. hash/adler32 takes one at a
// time, which made it the largest single cost of a write, and a sixth of a start.
package adler

import "encoding/binary"

// A Sum is the checksum of some bytes.
type Sum uint32

// Empty is the checksum of no bytes.
const Empty Sum = 1

// Add returns the checksum of the bytes so far and then p.
func (s Sum) Add(p []byte) Sum {
	const (
		modulus = 65521
		run     = 1 << 20 // bytes that cannot overflow the sums
		lanes   = 0x00ff_00ff_00ff_00ff
	)
	low, high := uint64(s&0xffff), uint64(s>>16)
	for len(p) > 0 {
		part := p[:min(len(p), run)]
		p = p[len(part):]
		for ; len(part) >= 8; part = part[8:] {
			// With bytes spread over 16-bit lanes, a product's top lane is their weighted sum.
			word := binary.LittleEndian.Uint64(part)
			even, odd := word&lanes, word>>8&lanes
			high += 8*low + (even*0x0008_0006_0004_0002+odd*0x0007_0005_0003_0001)>>48
			low += (even + odd) * 0x0001_0001_0001_0001 >> 48
		}
		for _, b := range part {
			low += uint64(b)
			high += low
		}
		low, high = low%modulus, high%modulus
	}
	return Sum(high<<16 | low)
}
