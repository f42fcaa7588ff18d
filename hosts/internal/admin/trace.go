package admin

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/core/monitor"
)

// trace shows the request trace's state on GET, and replaces it on POST.
func trace(c *call) object {
	if c.request.Method != http.MethodPost {
		if c.request.URL.RawQuery != "" {
			return c.fail(http.StatusMethodNotAllowed, "use POST to change the trace")
		}
		return describeTrace(c.report.Trace)
	}
	if refusal := c.authorize(); refusal != nil {
		return refusal
	}
	if err := c.request.ParseForm(); err != nil {
		return c.fail(http.StatusBadRequest, "cannot read the parameters: %v", err)
	}
	wanted, err := parseTrace(c.request.Form)
	if err != nil {
		return c.fail(http.StatusBadRequest, "%v", err)
	}
	c.options.Logger.Info("changing the request trace", "by", c.request.RemoteAddr, "enabled", wanted.On, "path", wanted.Path, "session", hex(wanted.SessionID))
	return c.control(monitor.Command{Trace: &wanted}, describeTrace(wanted))
}

// parseTrace refuses a name that it does not know, since a misspelt filter would trace everything.
func parseTrace(form url.Values) (monitor.Trace, error) {
	t := monitor.Trace{On: true}
	for name := range form {
		var err error
		switch value := form.Get(name); name {
		case "enabled":
			t.On, err = strconv.ParseBool(value)
			if err != nil {
				return t, fmt.Errorf("enabled is %q: make it true or false", value)
			}
		case "path":
			t.Path = value
			if !strings.HasPrefix(value, "/") {
				return t, fmt.Errorf("path is %q: start it with /", value)
			}
		case "session":
			t.SessionID = parseSessionID(value)
			if t.SessionID == 0 {
				return t, fmt.Errorf("session is %q: give an id such as 0x1000a2b3c0000", value)
			}
		default:
			return t, fmt.Errorf("there is no parameter %q: use enabled, path and session", name)
		}
	}
	return t, nil
}

// parseSessionID takes the logs' unsigned hex and the commands' signed decimal. It returns 0 for anything else.
func parseSessionID(text string) int64 {
	if id, err := strconv.ParseUint(text, 0, 64); err == nil {
		return int64(id)
	}
	if id, err := strconv.ParseInt(text, 10, 64); err == nil {
		return id
	}
	return 0
}

func describeTrace(t monitor.Trace) object {
	answer := object{"enabled": t.On, "path": t.Path, "session": ""}
	if t.SessionID != 0 {
		answer["session"] = hex(t.SessionID)
	}
	return answer
}

func hex(v int64) string { return fmt.Sprintf("%#x", uint64(v)) }
