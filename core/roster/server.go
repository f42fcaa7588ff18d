package roster

import (
	"errors"
	"fmt"
	"math"
	"regexp"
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
	Observer               bool
	// ClientAddr is a host:port, or empty.
	ClientAddr string
}

// FitsSessionID reports whether id can be the top byte of a session id, where 255 is the mark of a TTL node.
func (id ID) FitsSessionID(withTTL bool) bool {
	return id < math.MaxUint8 || (id == math.MaxUint8 && !withTTL)
}

// ParseID reads the N of server.N.
func ParseID(text string) (ID, error) {
	id, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not a server id: use a whole number, such as 1", text)
	}
	return ID(id), nil
}

// ParseServer reads "server.N=host:port:port[:participant|observer][;[host:]clientPort]".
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

func (s *Server) parseAddresses(text string) (err error) {
	peer, client, hasClient := strings.Cut(text, ";")
	if strings.Contains(peer, "|") {
		return errors.New("a member can have only one address: keep one of those between the bars")
	}
	if cut := strings.LastIndex(peer, ":"); cut >= 0 {
		if kind := strings.ToLower(strings.TrimSpace(peer[cut+1:])); kind == "observer" || kind == "participant" {
			peer, s.Observer = peer[:cut], kind == "observer"
		}
	}
	cut := max(strings.LastIndex(peer, ":"), 0)
	if s.Host, s.PeerPort, err = splitAddress(peer[:cut]); err != nil {
		return err
	}
	if s.ElectionPort, err = parsePort(peer[cut+1:]); err != nil || !hasClient {
		return err
	}
	if client = strings.TrimSpace(client); !strings.Contains(client, ":") {
		client = "0.0.0.0:" + client
	}
	host, port, err := splitAddress(client)
	s.ClientAddr = joinAddress(host, port)
	return err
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

// PeerAddr returns the host:port on which the server listens for other members.
func (s Server) PeerAddr() string { return joinAddress(s.Host, s.PeerPort) }

// String returns the line in the form that ZooKeeper serves.
func (s Server) String() string {
	kind := "participant"
	if s.Observer {
		kind = "observer"
	}
	line := fmt.Sprintf("server.%d=%s:%d:%s", s.ID, s.PeerAddr(), s.ElectionPort, kind)
	if s.ClientAddr != "" {
		line += ";" + s.ClientAddr
	}
	return line
}
