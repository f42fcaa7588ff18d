package admin

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/store"
)

const snapshotPoll = 10 * time.Millisecond

func takeSnapshot(c *call) object {
	return c.runLimited(&c.snapshots, c.options.AllowSnapshot, "admin.snapshot.enabled", func() object {
		snapshot := monitor.Command{SnapshotReaching: &c.report.Zxid}
		result := c.node.Control(snapshot)
		for ; result == monitor.Pending && c.request.Context().Err() == nil; result = c.node.Control(snapshot) {
			c.extendDeadlines()
			time.Sleep(snapshotPoll)
		}
		if result != monitor.Done {
			return c.fail(http.StatusServiceUnavailable, notServing)
		}
		answer, err := c.sendSnapshot()
		if err != nil {
			return c.fail(http.StatusInternalServerError, "%v", err)
		}
		return answer
	})
}

func newestSnapshot(dir store.Dir) (store.File, error) {
	files, err := dir.List()
	if err != nil {
		return store.File{}, err
	}
	if len(files.Snapshots) == 0 {
		return store.File{}, errors.Errorf("%q holds no snapshot", dir.SnapshotDir)
	}
	return files.Snapshots[len(files.Snapshots)-1], nil
}

// sendSnapshot tests the checksums first: with no write since, the file can be an old one.
func (c *call) sendSnapshot() (object, error) {
	dir := c.node.Dir()
	file, err := newestSnapshot(dir)
	if err != nil {
		return nil, err
	}
	contents, err := dir.Fs.Open(file.Path)
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the snapshot")
	}
	defer contents.Close() //nolint:errcheck // only read
	read := func() io.Reader { return progress{io.NewSectionReader(contents, 0, file.Size), c} }
	if _, err := snapshot.Check(read(), file.Compression); err != nil {
		return nil, errors.Wrapf(err, "%q is damaged; after any write, this command makes a new one", file.Path)
	}
	header, size := c.writer.Header(), strconv.FormatInt(file.Size, 10)
	header["last_zxid"], header["snapshot_size"] = []string{hex(file.Zxid)}, []string{size} // in ZooKeeper's case
	c.options.Logger.Info("took a snapshot for the admin server", "by", c.request.RemoteAddr, "zxid", hex(file.Zxid), "bytes", file.Size)
	if query := c.request.URL.Query(); query.Has("streaming") && !strings.EqualFold(query.Get("streaming"), "true") {
		return object{}, nil
	}
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Length", size)
	if _, err := io.Copy(c.writer, read()); err != nil {
		c.status = http.StatusInternalServerError // too late for the client, which sees a short body, but it may retry
		c.options.Logger.Warn("a snapshot was not sent in full", "to", c.request.RemoteAddr, "error", err)
	}
	return nil, nil
}

// progress keeps the connection from timing out for as long as bytes flow.
type progress struct {
	source io.Reader
	call   *call
}

func (p progress) Read(buf []byte) (int, error) {
	p.call.extendDeadlines()
	return p.source.Read(buf)
}

func (c *call) extendDeadlines() {
	if c.options.IdleTimeout > 0 {
		control, deadline := http.NewResponseController(c.writer), time.Now().Add(c.options.IdleTimeout)
		_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline) // they fail only on a closed connection
	}
}
