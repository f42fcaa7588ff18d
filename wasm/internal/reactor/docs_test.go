package reactor

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/wasm/abi"
)

// section returns the text under a heading of docs/abi.md.
func section(t *testing.T, heading string) string {
	doc, err := os.ReadFile("../../../docs/abi.md")
	_, text, found := strings.Cut(string(doc), "# "+heading+"\n")
	if err != nil || !found {
		t.Fatalf("docs/abi.md has no heading %q: %v", heading, err)
	}
	text, _, _ = strings.Cut(text, "\n#")
	return text
}

// example returns the JSON under a heading.
func example(t *testing.T, heading string) []byte {
	_, text, _ := strings.Cut(section(t, heading), "```json\n")
	text, _, _ = strings.Cut(text, "```")
	return []byte(text)
}

// fill leaves no pointer, list or map empty, and no field to be omitted.
func fill(v reflect.Value) {
	if !v.CanSet() {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Bool:
		v.SetBool(true)
	}
}

func filled[T any]() (value T) {
	fill(reflect.ValueOf(&value).Elem())
	return value
}

// shape lists each key of some JSON with its type. A list has the shape of its first item.
func shape(t *testing.T, text []byte) map[string]string {
	types := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			types[path] = "object"
			for key, member := range value {
				walk(path+"/"+key, member)
			}
		case []any:
			types[path] = "list"
			walk(path+"/0", value[0])
		case nil:
			types[path] = "null"
		default:
			types[path] = reflect.TypeOf(value).String()
		}
	}
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	walk("", value)
	return types
}

func TestTheDocsShowEveryKeyOfTheJSON(t *testing.T) {
	report, security := filled[monitor.Report](), filled[core.Security]()
	report.Member, report.Host = nil, nil // the module is never a member, and the host's figures are shown under Control
	security.SASLPasswords = map[string]string{"alice": ""}
	security.SASLNames = map[string]string{"alice": ""}
	options := filled[abi.FixtureOptions]()
	options.Settings = json.RawMessage(`{"tickTime": 1}`)
	request := jsonRequest{Path: new(""), Data: new([]byte{}), Version: new(int32(0)), Watch: new(true), Ephemeral: new(true), Sequential: new(true)}
	request.Items = &[]jsonRequest{{}}
	for heading, value := range map[string]any{
		"Report": report, "Control": filled[monitor.Command](), "Security": security, "Fixture options": options, "Requests": request,
	} {
		if diff := cmp.Diff(shape(t, encodeJSON(value)), shape(t, example(t, heading))); diff != "" {
			t.Errorf("docs/abi.md, under %s (-module +docs):\n%s", heading, diff)
		}
	}
}

func TestTheDocsShowEverySettingWithItsDefault(t *testing.T) {
	var want, got map[string]any
	for target, text := range map[*map[string]any][]byte{&want: encodeJSON(core.DefaultSettings()), &got: example(t, "Settings")} {
		if err := json.Unmarshal(text, target); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("docs/abi.md, under Settings (-module +docs):\n%s", diff)
	}
}

func TestTheModuleTakesTheDocumentedJSON(t *testing.T) {
	secured := `{"memory": true, "settings": {"dataDir": "/data", "security": ` + string(example(t, "Security")) + `}}`
	for name, commands := range map[string]abi.Batch{
		"Open options": batch([]any{abi.Open, entropy, example(t, "Open options")}),
		"Security":     batch([]any{abi.Open, entropy, secured}),
		"Control":      batch(open, []any{abi.Control, example(t, "Control")}),
	} {
		if refusals := play(commands)[abi.Refusal]; len(refusals) > 0 {
			t.Errorf("the example under %s was refused: %q", name, refusals)
		}
	}
}

func TestTheDocsNumberTheFixturesCommands(t *testing.T) {
	kinds := map[string]abi.Kind{
		"NewFixture": abi.NewFixture, "SeedFile": abi.SeedFile, "SeedNode": abi.SeedNode, "Start": abi.Start, "Stop": abi.Stop,
		"Step": abi.Step, "Advance": abi.Advance, "Now": abi.Now, "DropConnections": abi.DropConnections, "Stall": abi.Stall,
		"Resume": abi.Resume, "LoseNextReply": abi.LoseNextReply, "Requests": abi.Requests, "ClearRequests": abi.ClearRequests,
		"ExportFiles": abi.ExportFiles,
	}
	for _, row := range regexp.MustCompile(`(?m)^\| (\d+) \| (\w+) \|`).FindAllStringSubmatch(section(t, "Fixture commands"), -1) {
		if row[1] == string(encodeJSON(kinds[row[2]])) {
			delete(kinds, row[2])
		}
	}
	if len(kinds) > 0 {
		t.Errorf("docs/abi.md lacks or misnumbers %q", slices.Sorted(maps.Keys(kinds)))
	}
}
