package disk

import "io"

// Misalign makes the system refuse the next direct write, as it does any that it cannot take.
func Misalign(writer io.WriterAt) {
	if direct, ok := writer.(*directWriter); ok {
		direct.buffer = append(alignedBuffer(1 << 20)[:1], direct.buffer...)[1 : 1<<20]
	}
}
