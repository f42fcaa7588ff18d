package digestmd5

import (
	"strings"
	"testing"
)

func TestTheClientWantsProofOfTheServer(t *testing.T) {
	for answers, want := range map[string]string{"": "does not offer", `nonce="n"|`: "did not confirm", `nonce="n"|rspauth=0`: "did not confirm"} {
		client := &Client{User: "bob", Password: "pw", Nonce: "c"}
		_, done, err := client.Step(nil)
		for answer := range strings.SplitSeq(answers, "|") {
			_, done, err = client.Step([]byte(answer))
		}
		if done || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("after %q: %v, %v", answers, done, err)
		}
	}
}
