package config

import (
	"math"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/roster"
)

const loopback = "127.0.0.1"

// chooseAddress is given this server's own server line, which may be zero.
func (l *loader) chooseAddress(own roster.Server) {
	var host string
	switch {
	case l.options.Listen != "":
		host = l.addressFromFlag()
	case own.ClientAddr != "":
		host = l.addressFromServerLine(own)
	case own.Host == "" && len(l.problems) > 0 && len(l.serverLines()) > 0: // the unread line may have had it
	case l.hasOnlySecurePort():
		if e, set := l.effective("clientPortAddress"); set {
			l.refuse(e, "is given without clientPort: secureClientPortAddress is the key for secureClientPort")
		}
		return
	default:
		host = l.addressFromKeys()
	}
	l.Listen = net.JoinHostPort(host, strconv.Itoa(l.Engine.ClientPort))

	// On loopback all clients share one address, so a limit for each would be a limit for all.
	if _, set := l.effective("maxClientCnxns"); !set && l.options.File == "" && isLoopback(host) {
		l.Engine.MaxConnsPerAddress = 0
	}
	// Only this machine's users can ask, and paddock top and paddock sessions need the word.
	if l.Engine.FourLetterWords == nil && l.options.File == "" && isLoopback(host) {
		l.Engine.FourLetterWords = monitor.DefaultWordsAnd("cons")
	}
}

func (l *loader) addressFromFlag() (host string) {
	host, portText, splitErr := net.SplitHostPort(l.options.Listen)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil || host != "" && !isHost(host) {
		l.fail("--listen %q must be host:port, such as 127.0.0.1:2181, [::1]:2181, or :2181 for every interface",
			l.options.Listen)
	}
	l.Engine.ClientPort = int(port)
	return host
}

// addressFromServerLine has the keys agree with the line, if they are given too.
func (l *loader) addressFromServerLine(own roster.Server) (host string) {
	host, port, _ := net.SplitHostPort(own.ClientAddr) // the roster has checked it
	if e, set := l.effective("clientPort"); set {
		keysHost := l.addressFromKeys()
		if strconv.Itoa(l.Engine.ClientPort) != port || !isEveryInterface(keysHost) && !sameHost(keysHost, host) {
			l.refuse(e, "or clientPortAddress differs from the client address in server.%d: remove the keys, or make them agree", own.ID)
		}
	} else if e, set := l.effective("clientPortAddress"); set {
		l.refuse(e, "is given without clientPort: remove it, and put the host before the client port in server.%d", own.ID)
	}
	l.Engine.ClientPort, _ = strconv.Atoi(port)
	return host
}

func isEveryInterface(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

// sameHost resolves no name, so of a name and an address it can tell only that one is loopback and the other is not.
func sameHost(a, b string) bool {
	ipA, ipB := net.ParseIP(a), net.ParseIP(b)
	if ipA != nil && ipB != nil {
		return ipA.Equal(ipB)
	}
	return isLoopback(a) == isLoopback(b) && !isEveryInterface(b)
}

func (l *loader) addressFromKeys() (host string) {
	if e, set := l.effective("clientPort"); set {
		l.apply(key{set: between(&l.Engine.ClientPort, decimal, 0, math.MaxUint16)}, e)
	} else if l.options.File != "" {
		l.lack("clientPort", "%s has no clientPort: add clientPort=2181, or pass --listen 127.0.0.1:2181", printable(l.options.File))
	}
	return l.hostFromKey("clientPortAddress")
}

func (l *loader) hostFromKey(name string) (host string) {
	e, set := l.effective(name)
	if !set && l.options.File != "" {
		return ""
	}
	if e.value == "" {
		return loopback // Java, too, takes an empty host for loopback
	}
	host = strings.TrimSuffix(strings.TrimPrefix(e.value, "["), "]")
	if !isHost(host) {
		l.refuse(e, "must be one host name or IP address, with no port, quotes or comment")
	}
	return host
}

var (
	hostName = regexp.MustCompile(`^[\w.-]+$`)
	hostText = regexp.MustCompile(`^[\w.:%-]+$`) // netip takes anything for a zone
)

func isHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil && hostText.MatchString(host) || hostName.MatchString(host)
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}
