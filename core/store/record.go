package store

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path/filepath"

	"github.com/pkg/errors"
	"github.com/spf13/afero"
)

const memberFileVersion = 2

// ZooKeeper's own files in a member's SnapshotDir. Its elections use them.
const (
	CurrentEpochName  = "currentEpoch"
	AcceptedEpochName = "acceptedEpoch"
)

// RefillRemedy is the way out of any damage to one member's directory.
const RefillRemedy = "if the other members are healthy, move this one's version-2 folders away and start it again, to refill it from them"

// memberFile adds a checksum to a member's record, whose fields package ensemble defines.
type memberFile struct {
	Version  int             `json:"version"`
	Record   json.RawMessage `json:"record"`
	Checksum uint32          `json:"crc32"`
}

// EncodeMemberRecord returns the contents of MemberFileName for a record of plain data.
func EncodeMemberRecord(record any) []byte {
	text, _ := json.Marshal(record) // plain data cannot fail
	file, _ := json.Marshal(memberFile{memberFileVersion, text, crc32.ChecksumIEEE(text)})
	return append(file, '\n')
}

// MemberPath returns where MemberFileName is, or would be.
func (d Dir) MemberPath() string { return filepath.Join(d.SnapshotDir, MemberFileName) }

// ReadMemberRecord decodes MemberFileName into record, if there is such a file.
func (d Dir) ReadMemberRecord(record any) (found bool, err error) {
	text, err := afero.ReadFile(d.Fs, d.MemberPath())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, errors.Wrap(err, "cannot read the member's record")
	}
	var file memberFile
	err = json.Unmarshal(text, &file)
	if file.Version > memberFileVersion {
		return false, fmt.Errorf("%q has format version %d, and this Paddock reads up to %d: run the newer Paddock that wrote it",
			d.MemberPath(), file.Version, memberFileVersion)
	}
	if err != nil || file.Checksum != crc32.ChecksumIEEE(file.Record) || json.Unmarshal(file.Record, record) != nil {
		return false, &DamageError{
			File: d.MemberPath(), Offset: noOffset, Problem: "it is damaged",
			AtStake: "it holds this member's vote, and which of its writes are committed", Remedy: d.remedy(RefillRemedy),
		}
	}
	return true, nil
}

// Committed returns the zxid up to which a member's record says that its log is committed.
func (d Dir) Committed() (zxid int64, found bool, err error) {
	var record struct {
		CommittedZxid int64 `json:"committedZxid"`
	}
	found, err = d.ReadMemberRecord(&record)
	return record.CommittedZxid, found, err
}

// memberFiles returns those that exist of the files which tie a directory to an ensemble.
func (d Dir) memberFiles() (paths []string) {
	for _, name := range []string{MemberFileName, CurrentEpochName, AcceptedEpochName} {
		path := filepath.Join(d.SnapshotDir, name)
		if _, err := d.Fs.Stat(path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// IsMember reports whether the directory is, or was, that of an ensemble's member.
func (d Dir) IsMember() bool { return len(d.memberFiles()) > 0 }
