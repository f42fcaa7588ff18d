package acl

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// parseNetwork reads the id of an ip entry: an address with an optional "/bits".
func parseNetwork(id string) (netip.Prefix, bool) {
	text, bitsText, hasBits := strings.Cut(id, "/")
	addr, ok := parseAddress(text)
	bits := addr.BitLen()
	if hasBits {
		var err error
		bits, err = strconv.Atoi(bitsText)
		if err != nil {
			return netip.Prefix{}, false
		}
	}
	prefix := netip.PrefixFrom(addr, bits)
	return prefix, ok && prefix.IsValid()
}

// parseAddress differs from netip as ZooKeeper does: IPv4 may have leading
// zeros, and IPv6 may have neither a zone nor a dotted tail.
func parseAddress(text string) (netip.Addr, bool) {
	if strings.Contains(text, ":") {
		addr, err := netip.ParseAddr(text)
		return addr, err == nil && !strings.ContainsAny(text, ".%")
	}
	var octets [4]byte
	parts := strings.SplitN(text, ".", len(octets))
	for i, part := range parts {
		octet, err := strconv.Atoi(part)
		if err != nil || octet < 0 || octet > 255 {
			return netip.Addr{}, false
		}
		octets[i] = byte(octet)
	}
	return netip.AddrFrom4(octets), len(parts) == len(octets)
}

// FormatAddress writes an address as ZooKeeper does, with all eight groups of an IPv6 one.
func FormatAddress(addr netip.Addr) string {
	if !addr.Is6() {
		return addr.String()
	}
	raw := addr.As16()
	groups := make([]string, 8)
	for i := range groups {
		groups[i] = fmt.Sprintf("%x", int(raw[2*i])<<8|int(raw[2*i+1]))
	}
	return strings.Join(groups, ":")
}
