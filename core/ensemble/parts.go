package ensemble

import (
	"slices"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/wire"
)

// partBytes splits a long message, such as one with a large write. On a slow link its receiver would otherwise take it for silence.
// The body of a kindPart is a random id of the message, the part's offset, the size of the whole message, and the part.
const partBytes = 128 << 10

// transmit sends the message that is in m.buffer.
func (m *Member) transmit(to roster.ID) {
	whole := m.buffer
	if len(whole) <= partBytes {
		m.config.Network.Send(to, whole)
		return
	}
	m.buffer = nil
	id, offset := int64(m.random.Uint64()), 0
	for part := range slices.Chunk(whole, partBytes) {
		m.buffer = append(appendInt64s(m.beginMessage(kindPart), id, int64(offset), int64(len(whole))), part...)
		m.config.Network.Send(to, m.buffer)
		offset += len(part)
	}
	m.buffer = whole
}

// takePart returns the whole message once its last part has come. One that has lost a part is dropped when the next begins.
func (p *peer) takePart(d *wire.Decoder, maxMessageBytes int) (whole []byte) {
	id, offset, size, part := d.Int64(), d.Int64(), d.Int64(), d.Rest()
	if d.Failed() || size <= 0 || size > int64(maxMessageBytes) {
		return nil
	}
	if offset == 0 {
		p.partsID, p.parts = id, make([]byte, 0, size)
	}
	if id != p.partsID || offset != int64(len(p.parts)) {
		return nil
	}
	p.parts = append(p.parts, part...)
	if int64(len(p.parts)) >= size {
		whole, p.parts = p.parts, nil
	}
	return whole
}
