package admin

import (
	"bufio"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

const (
	maxUploadBytes = 4 << 30
	offlineRestore = "save the snapshot as saved/version-2/snapshot.ZXID, with the hex digits of its last_zxid, " +
		"and run paddock restore saved --to restored; stop every server, move each one's version-2 folders away, " +
		"copy restored/version-2 into each dataDir, and start them"
)

// A reopener is a standalone server.
type reopener interface {
	Reopen(change func(store.Dir) error) error
}

func restore(c *call) object {
	return c.runLimited(&c.restores, c.options.AllowRestore, "admin.restore.enabled", func() object {
		server, isStandalone := c.node.(reopener)
		switch {
		case !isStandalone:
			return c.fail(http.StatusConflict, "a restore would make this member differ from its ensemble. Restore offline: "+offlineRestore)
		case c.request.Method != http.MethodPost:
			return c.fail(http.StatusMethodNotAllowed, "POST the snapshot, as with curl --data-binary @FILE")
		case c.request.ContentLength > maxUploadBytes:
			return c.fail(http.StatusRequestEntityTooLarge, "the snapshot is above the limit of 4 GiB. Restore offline: "+offlineRestore)
		}
		uploaded, err := c.readUpload()
		if err != nil {
			return c.fail(http.StatusBadRequest, "the upload is not a valid snapshot, and nothing was changed: %v", err)
		}
		return c.replaceState(server, uploaded)
	})
}

// readUpload tests every checksum, and builds the whole tree.
func (c *call) readUpload() (*state.State, error) {
	body := bufio.NewReader(progress{http.MaxBytesReader(c.writer, c.request.Body, maxUploadBytes), c})
	start, _ := body.Peek(8) // Read reports an upload that is too short
	uploaded, summary, err := snapshot.Read(body, snapshot.CompressionOf(start))
	if err != nil {
		return nil, err
	}
	if uploaded.Tree.ACLs().Users(acl.UnknownRef) > 0 {
		return nil, errors.New("it refers to ACLs that it does not define, as one of ZooKeeper's can if it is taken during writes: take another")
	}
	uploaded.LastZxid = max(summary.Zxid, summary.Reach)
	if txn.Epoch(uploaded.LastZxid) >= math.MaxInt32-1 {
		return nil, errors.New("its epoch leaves no room for more")
	}
	return uploaded, nil
}

// replaceState takes effect with one rename, of a snapshot with a higher zxid than every other file.
func (c *call) replaceState(server reopener, uploaded *state.State) object {
	kept, r := uploaded.LastZxid, store.Resumption{State: uploaded, Format: c.options.Format}
	var originals []string
	err := server.Reopen(func(dir store.Dir) (err error) {
		r.Zxid, err = resumeZxid(dir, kept)
		if err != nil {
			return err
		}
		originals = dir.Originals(r.Zxid)
		return dir.Repair(r)
	})
	if err != nil {
		c.options.Logger.Error("a restore failed", "by", c.request.RemoteAddr, "error", err)
		return c.fail(http.StatusInternalServerError, "the restore failed; the directory holds the old tree or the new one, whole: %v", err)
	}
	c.options.Logger.Warn("replaced the tree with an uploaded snapshot", "by", c.request.RemoteAddr,
		"snapshotZxid", hex(kept), "resumedZxid", hex(r.Zxid), "oldFilesIn", originals)
	return object{"last_zxid": kept, "resumed_zxid": r.Zxid, "old_files": originals}
}

// resumeZxid is above all that a client of this server, or of the snapshot's, can have seen.
func resumeZxid(dir store.Dir, uploadedZxid int64) (int64, error) {
	view, err := inspect.Open(dir, inspect.Options{})
	if err != nil {
		return 0, err
	}
	defer view.Close()
	zxid, err := view.ResumeZxid(time.Now().UnixMilli())
	return max(zxid, (txn.Epoch(uploadedZxid)+1)<<32), err
}
