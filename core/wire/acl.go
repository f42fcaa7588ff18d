package wire

// Perm is a set of permissions.
type Perm int32

// The permissions.
const (
	PermRead Perm = 1 << iota
	PermWrite
	PermCreate
	PermDelete
	PermAdmin
	PermAll = PermRead | PermWrite | PermCreate | PermDelete | PermAdmin
)

// ACL is one entry of a node's access control list.
type ACL struct {
	Perms  Perm
	Scheme string
	ID     string
}

// MinACLSize is the fewest bytes that an encoded entry takes.
const MinACLSize = 12

// AppendACLs appends a vector of entries.
func AppendACLs(dst []byte, list []ACL) []byte {
	dst = AppendInt32(dst, int32(len(list)))
	for _, entry := range list {
		dst = AppendInt32(dst, int32(entry.Perms))
		dst = AppendText(dst, entry.Scheme)
		dst = AppendText(dst, entry.ID)
	}
	return dst
}

// ACLs reads a vector of entries.
func (d *Decoder) ACLs() []ACL {
	list := make([]ACL, d.Count(MinACLSize))
	for i := range list {
		list[i] = ACL{Perms: Perm(d.Int32()), Scheme: d.Text(), ID: d.Text()}
	}
	return list
}

// EncodedACLs reads a vector of entries and returns it still encoded. Most
// lists are ones the server already knows, and are matched by these bytes.
func (d *Decoder) EncodedACLs() []byte {
	start := d.rest
	for range d.Count(MinACLSize) {
		d.Int32()
		d.Buffer()
		d.Buffer()
	}
	if d.failed {
		return nil
	}
	return start[:len(start)-len(d.rest)]
}
