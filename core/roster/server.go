package roster

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ID is the N of server.N, and the number in a member's myid file.
type ID uint32

// A Server is one line of a Roster.
type Server struct {
	ID   ID
	Host string
	// PeerPort carries all traffic between members. ElectionPort is kept only for ZooKeeper's sake.
	PeerPort, ElectionPort int
	// MoreAddresses are any further host:port:port, separated by bars. They are text so that a Server can be compared.
	MoreAddresses string
	Observer      bool
	// ClientAddr is a host:port, or empty.
	ClientAddr string
}

// An Address is one of those at which a member listens for the others.
type Address struct {
	Host                   string
	PeerPort, ElectionPort int
}

// PeerAddr returns the host:port for other members.
func (a Address) PeerAddr() string { return joinAddress(a.Host, a.PeerPort) }

func (a Address) String() string { return a.PeerAddr() + ":" + strconv.Itoa(a.ElectionPort) }

// FitsSessionID is ZooKeeper's rule. An id's low byte starts a session id, where 255 is the mark of a TTL node.
func (id ID) FitsSessionID(withTTL bool) bool { return id < math.MaxUint8 || !withTTL }

// ParseID reads the N of server.N.
func ParseID(text string) (ID, error) {
	id, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not a server id: use a whole number, such as 1", text)
	}
	return ID(id), nil
}

// ParseServer reads "server.N=host:port:port[:participant|observer][;[host:]clientPort]".
// Before the semicolon there may be several addresses, separated by bars.
func ParseServer(line string) (Server, error) {
	key, value, _ := strings.Cut(line, "=")
	number, isServer := strings.CutPrefix(strings.TrimSpace(key), "server.")
	id, err := ParseID(number)
	s := Server{ID: id}
	if err == nil {
		err = s.parseAddresses(strings.TrimSpace(value))
	}
	if err != nil || !isServer {
		return Server{}, errors.Join(fmt.Errorf("%q is not of the form server.N=host:port:port[:observer][;clientPort]", line), err)
	}
	return s, nil
}

func (s *Server) parseAddresses(text string) error {
	peer, client, hasClient := strings.Cut(text, ";")
	var all []Address
	stated := ""
	for part := range strings.SplitSeq(peer, "|") {
		address, kind, err := parseAddress(part)
		if err != nil {
			return err
		}
		if kind != "" && stated != "" && kind != stated {
			return errors.New("a member cannot be both an observer and a participant")
		}
		all, stated = append(all, address), cmp.Or(kind, stated)
	}
	// ZooKeeper, too, serves them in order of host.
	slices.SortStableFunc(all, func(a, b Address) int { return strings.Compare(a.Host, b.Host) })
	s.Host, s.PeerPort, s.ElectionPort, s.Observer = all[0].Host, all[0].PeerPort, all[0].ElectionPort, stated == "observer"
	s.MoreAddresses = joinAddresses(all[1:])
	if !hasClient {
		return nil
	}
	client = strings.TrimSpace(client)
	if !strings.Contains(client, ":") {
		client = "0.0.0.0:" + client
	}
	host, port, err := splitAddress(client)
	s.ClientAddr = joinAddress(host, port)
	return err
}

// parseAddress reads "host:port:port[:participant|observer]".
func parseAddress(text string) (a Address, kind string, err error) {
	text = strings.TrimSpace(text)
	cut := max(strings.LastIndex(text, ":"), 0)
	if last := strings.ToLower(strings.TrimSpace(strings.TrimPrefix(text[cut:], ":"))); last == "observer" || last == "participant" {
		text, kind = text[:cut], last
		cut = max(strings.LastIndex(text, ":"), 0)
	}
	a.Host, a.PeerPort, err = splitAddress(text[:cut])
	if err == nil {
		a.ElectionPort, err = parsePort(text[cut+1:])
	}
	return a, kind, err
}

func joinAddresses(addresses []Address) string {
	texts := make([]string, len(addresses))
	for i, a := range addresses {
		texts[i] = a.String()
	}
	return strings.Join(texts, "|")
}

// hostAndPort has an IPv6 host in brackets. Package net is not used, since the core must not link it.
var hostAndPort = regexp.MustCompile(`^(?:\[([^\[\]]*)\]|([^:\[\]]*)):([^:\[\]]*)$`)

func joinAddress(host string, port int) string {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return host + ":" + strconv.Itoa(port)
}

func splitAddress(text string) (host string, port int, err error) {
	parts := hostAndPort.FindStringSubmatch(text)
	if parts != nil {
		host = parts[1] + parts[2]
	}
	if host == "" || strings.ContainsFunc(host, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`,;=\`, r) }) {
		return "", 0, fmt.Errorf("%q is not a host:port", text)
	}
	port, err = parsePort(parts[3])
	return host, port, err
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", text)
	}
	return int(port), nil
}

// Addresses returns all of the server's, starting with the one in its own fields.
func (s Server) Addresses() []Address {
	all := []Address{{s.Host, s.PeerPort, s.ElectionPort}}
	for part := range strings.SplitSeq(s.MoreAddresses, "|") {
		if address, _, err := parseAddress(part); err == nil {
			all = append(all, address)
		}
	}
	return all
}

// Hosts returns the host of each of its Addresses.
func (s Server) Hosts() (hosts []string) {
	for _, a := range s.Addresses() {
		hosts = append(hosts, a.Host)
	}
	return hosts
}

// PeerAddr returns the first host:port on which the server listens for other members.
func (s Server) PeerAddr() string { return joinAddress(s.Host, s.PeerPort) }

// String returns the line in the form that ZooKeeper serves.
func (s Server) String() string {
	kind := "participant"
	if s.Observer {
		kind = "observer"
	}
	line := fmt.Sprintf("server.%d=%s:%s", s.ID, joinAddresses(s.Addresses()), kind)
	if s.ClientAddr != "" {
		line += ";" + s.ClientAddr
	}
	return line
}
