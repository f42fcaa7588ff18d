package ensemble

import (
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/wire"
)

// A follower downloads a snapshot, and its leader uploads it. The follower sets the pace, with a request for each chunk.
//
//	kindChunkRequest   a chunkHeader
//	kindChunk          the request's chunkHeader, and that many bytes
//	kindManifest       a manifest in JSON, in answer to a request for an upload that the leader does not have
//
// A request for no bytes is a probe. Its answer follows those to all earlier requests, and so shows whether
// any were lost. No timeout decides that, so no chunk is sent twice however slow the link is.
const (
	// chunkBytes is small because heartbeats share the link, and cannot overtake a chunk.
	chunkBytes = 16 << 10
	// resumeLimitMs is how long each end keeps a transfer that stands still.
	resumeLimitMs = 10 * 60_000
)

// A manifest is all that a follower needs beside the snapshot's bytes.
type manifest struct {
	history
	// UploadID is random, since two snapshots of one zxid need not have the same bytes.
	UploadID    int64                `json:"uploadId"`
	Compression snapshot.Compression `json:"compression"`
	Secret      session.Secret       `json:"secret"`
	Size        int64                `json:"size"`
}

type chunkHeader struct {
	uploadID       int64 // 0 until the follower has a manifest
	offset, length int64
	requestedMs    int64 // by the follower's clock
}

func (h chunkHeader) append(dst []byte) []byte {
	for _, v := range [...]int64{h.uploadID, h.offset, h.length, h.requestedMs} {
		dst = wire.AppendInt64(dst, v)
	}
	return dst
}

func decodeChunkHeader(d *wire.Decoder) chunkHeader {
	return chunkHeader{uploadID: d.Int64(), offset: d.Int64(), length: d.Int64(), requestedMs: d.Int64()}
}
