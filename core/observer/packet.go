package observer

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/wire"
)

// A packetType is one of those in ZooKeeper's protocol between a leader and its learners.
type packetType int32

const (
	typeRequest           packetType = 1
	typeProposal          packetType = 2
	typeAck               packetType = 3
	typeCommit            packetType = 4
	typePing              packetType = 5
	typeRevalidate        packetType = 6
	typeSync              packetType = 7
	typeInform            packetType = 8
	typeNewLeader         packetType = 10
	typeUpToDate          packetType = 12
	typeDiff              packetType = 13
	typeTrunc             packetType = 14
	typeSnap              packetType = 15
	typeObserverInfo      packetType = 16
	typeLeaderInfo        packetType = 17
	typeAckEpoch          packetType = 18
	typeInformAndActivate packetType = 19
)

const (
	packetHeaderSize = 16
	readBufferBytes  = 64 << 10
	// maxPacketBytes is far above any jute.maxbuffer in use. The leader's own limit cannot be known.
	maxPacketBytes = 256 << 20
)

// A Packet is one from the leader:
//
//	int32 type, int64 zxid, buffer data, vector of identities
type Packet struct {
	kind packetType
	zxid int64
	data []byte
}

func appendPacket(dst []byte, p Packet, identities ...acl.Principal) []byte {
	dst = wire.AppendBuffer(wire.AppendInt64(wire.AppendInt32(dst, int32(p.kind)), p.zxid), p.data)
	dst = wire.AppendInt32(dst, int32(len(identities)))
	for _, who := range identities {
		dst = wire.AppendText(wire.AppendText(dst, who.Scheme), who.ID)
	}
	return dst
}

// A Reader reads the leader's packets. They have no frames, so nothing can be read after an error.
type Reader struct{ stream *bufio.Reader }

func newReader(stream io.Reader) *Reader {
	return &Reader{bufio.NewReaderSize(stream, readBufferBytes)}
}

// Next waits for a packet, and returns it with those that have arrived behind it.
func (r *Reader) Next() (packets []Packet, err error) {
	for size := 0; len(packets) == 0 || (r.stream.Buffered() > 0 && size < readBufferBytes); {
		p, err := r.read()
		if err != nil {
			return packets, err
		}
		packets, size = append(packets, p), size+packetHeaderSize+len(p.data)
	}
	return packets, nil
}

func (r *Reader) read() (Packet, error) {
	header, err := r.take(packetHeaderSize)
	if err != nil {
		return Packet{}, err
	}
	d := wire.NewDecoder(header)
	p, size := Packet{kind: packetType(d.Int32()), zxid: d.Int64()}, int(d.Int32())
	if p.kind < typeRequest || p.kind > typeInformAndActivate || size < -1 || size > maxPacketBytes {
		return Packet{}, fmt.Errorf("it does not speak the protocol of ZooKeeper's quorum port (packet type %d, %d bytes): check the port, and sslQuorum", p.kind, size)
	}
	p.data, err = r.take(max(size, 0))
	if err != nil {
		return Packet{}, err
	}
	count, err := r.take(4)
	d = wire.NewDecoder(count)
	if err == nil && d.Int32() > 0 {
		err = fmt.Errorf("a packet of type %d has identities, which no leader sends", p.kind)
	}
	return p, err
}

// take allocates a large buffer only as its bytes arrive.
func (r *Reader) take(n int) ([]byte, error) {
	if n > readBufferBytes {
		var large bytes.Buffer
		_, err := io.CopyN(&large, r.stream, int64(n))
		return large.Bytes(), err
	}
	small := make([]byte, n)
	_, err := io.ReadFull(r.stream, small)
	return small, err
}

// unread puts bytes back in front of the stream.
func (r *Reader) unread(ahead []byte) {
	r.stream = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(ahead), r.stream), readBufferBytes)
}

// payload returns the transaction in a packet that has one.
func (p *Packet) payload() []byte {
	const nextLeaderSize = 8
	if p.kind == typeInformAndActivate {
		return p.data[min(nextLeaderSize, len(p.data)):]
	}
	return p.data
}
