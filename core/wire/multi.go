package wire

// MultiHeader precedes each item of a multi or multiRead, in the request and in the reply.
type MultiHeader struct {
	Op   Op
	Done bool // true only in the header that ends the list
	Err  Code
}

// MultiHeader reads a MultiHeader.
func (d *Decoder) MultiHeader() MultiHeader {
	return MultiHeader{Op: Op(d.Int32()), Done: d.Bool(), Err: Code(d.Int32())}
}

// Append appends the header.
func (h MultiHeader) Append(dst []byte) []byte {
	return AppendInt32(AppendBool(AppendInt32(dst, int32(h.Op)), h.Done), int32(h.Err))
}

// AppendMultiEnd appends the header that ends a list of items.
func AppendMultiEnd(dst []byte) []byte {
	return MultiHeader{Op: OpError, Done: true, Err: -1}.Append(dst)
}

// AppendMultiError appends a reply item that reports code.
func AppendMultiError(dst []byte, code Code) []byte {
	return AppendInt32(MultiHeader{Op: OpError, Err: code}.Append(dst), int32(code))
}

// Multi reads the items of a multi or multiRead, as op says, and appends them to dst.
// It fails on an item that does not belong in that kind of request.
func (d *Decoder) Multi(op Op, dst []Request) []Request {
	for h := d.MultiHeader(); !h.Done && !d.failed; h = d.MultiHeader() {
		if !fitsMulti(op, h.Op) {
			d.Fail()
			break
		}
		dst = append(dst, Request{})
		d.Request(h.Op, &dst[len(dst)-1])
	}
	return dst
}

// AppendMulti appends the body of a multi or multiRead.
func AppendMulti(dst []byte, items []Request) []byte {
	for i := range items {
		dst = items[i].Append(MultiHeader{Op: items[i].Op, Err: -1}.Append(dst))
	}
	return AppendMultiEnd(dst)
}

func fitsMulti(outer, item Op) bool {
	if outer == OpMultiRead {
		return item == OpGetData || item == OpGetChildren
	}
	return item.IsCreate() || item == OpDelete || item == OpSetData || item == OpCheck
}
