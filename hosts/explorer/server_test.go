package explorer

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/hosts/internal/online"
	"github.com/paddock-zk/paddock/hosts/zktest"
)

func liveSite(t *testing.T, writable bool, options ...zktest.Option) *Site {
	running, command := zktest.Start(t, append(options, zktest.WithTree(map[string]string{"/a/b": "1", "/a/c": ""}))...), &cobra.Command{}
	ensemble := online.NewEnsemble(command)
	if err := command.Flags().Set("server", running.Addr()); err != nil {
		t.Fatal(err)
	}
	return siteOf(t, must(OpenServer(t.Context(), ensemble, writable)))
}

// shown is a query about a node as it is now, without its closing brace.
func shown(site *Site, path string) string {
	node := post(site, "node", fmt.Sprintf(`{"path":%q}`, path))
	field := func(name string) string {
		return regexp.MustCompile(`"` + name + `":(\d+)`).FindStringSubmatch(node)[1]
	}
	return fmt.Sprintf(`{"path":%q,"czxid":%q,"version":%s,"aversion":%s`, path, field("czxid"), field("version"), field("aversion"))
}

func counted(site *Site, path string) string {
	query := shown(site, path)
	return query + "," + regexp.MustCompile(`"fingerprint":"\w+"`).FindString(post(site, "subtree", query+"}")) + "}"
}

func TestWithoutWriteOrConsTheTreeAndTheMembersShow(t *testing.T) {
	site := liveSite(t, false, zktest.WithSettings(func(s *core.Settings) { s.FourLetterWords = nil }))
	wantText(t, post(site, "children", `{"path":"/a"}`), `["b","c"]`)
	wantText(t, post(site, "top", "{}"), `"role":"standalone"`)
	wantText(t, post(site, "top", "{}"), "add cons")
	for _, name := range []string{"create", "setData", "setACL", "delete"} {
		wantText(t, post(site, name, shown(site, "/a/b")+"}"), "Method Not Allowed")
	}
}

func TestTheLoadNamesTheExplorersOwnSession(t *testing.T) {
	site := liveSite(t, false)
	own := regexp.MustCompile(`"session":(\d+)`).FindStringSubmatch(post(site, "sessions", "{}"))[1]
	wantText(t, post(site, "top", "{}"), `"ownSession":`+own)
}

func TestAChangeThatWasNotShownIsNeverOverwritten(t *testing.T) {
	const done, conflict = `{"result":null}`, `"conflict":true`
	site := liveSite(t, true)
	stale := shown(site, "/a/b")
	for name, rest := range map[string]string{"setData": `,"data":"Mg=="}`, "setACL": `,"acl":"world:anyone:rwa"}`} {
		wantText(t, post(site, name, stale+rest), done)
		wantText(t, post(site, name, stale+rest), conflict)
	}
	wantText(t, post(site, "subtree", stale+"}"), conflict)

	stale = shown(site, "/a/c")
	wantText(t, post(site, "delete", counted(site, "/a/c")), `"result":1`)
	wantText(t, post(site, "create", `{"path":"/a/c"}`), done)
	wantText(t, post(site, "setData", stale+"}"), conflict)

	before := counted(site, "/a")
	wantText(t, post(site, "create", `{"path":"/a/c/new"}`), done)
	wantText(t, post(site, "delete", before), conflict)
	wantText(t, post(site, "delete", counted(site, "/a")), `"result":4`)
	wantText(t, post(site, "subtree", shown(site, "/zookeeper")+"}"), "belongs to the server")
}

func TestANewNodeIsNoMoreOpenThanItsParent(t *testing.T) {
	site := liveSite(t, true)
	post(site, "setACL", shown(site, "/a")+`,"acl":"ip:127.0.0.1:cdrwa"}`)
	post(site, "create", `{"path":"/a/new"}`)
	wantText(t, post(site, "node", `{"path":"/a/new"}`), `"acl":[{"scheme":"ip","id":"127.0.0.1","perms":31}]`)
}
