package keystore

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/hosts/internal/testcert"
)

// withTool returns a function that runs a tool among the test's keys, and returns the file "out".
func withTool(t *testing.T, tool string) func(args string) []byte {
	if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") == "" {
		t.Skip(tool + " is not installed")
	}
	dir := t.TempDir()
	for name, content := range map[string][]byte{
		"member.pem": memberPEM, "ca.pem": authority.CertPEM(), "both.p12": testcert.MergePKCS12(other.PKCS12(), member.PKCS12(middle.Cert)),
	} {
		testcert.Must(0, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return func(args string) []byte {
		t.Helper()
		command := exec.CommandContext(t.Context(), tool, strings.Fields(args)...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s %s: %v\n%s", tool, args, err, output)
		}
		return testcert.Must(os.ReadFile(filepath.Join(dir, "out")))
	}
}

func TestWhatOpenSSLWrites(t *testing.T) {
	t.Parallel()
	openssl := withTool(t, "openssl")
	if version, _ := exec.CommandContext(t.Context(), "openssl", "version").Output(); !strings.HasPrefix(string(version), "OpenSSL 3") && os.Getenv("CI") == "" {
		t.Skipf("this needs the options of OpenSSL 3, and there is %s", version)
	}
	const out = " -passout pass:changeit -out out"
	for _, args := range []string{"", "-legacy", "-nomac -certpbe AES-256-CBC", "-keypbe NONE -certpbe NONE", "-descert -macalg sha512", "-keypbe DES-EDE3-CBC"} {
		wantMember(t, args, openssl("pkcs12 -export -in member.pem "+args+out), authority.CertPEM())
	}
	for _, args := range []string{
		"pkcs8 -topk8", "pkcs8 -topk8 -v1 PBE-SHA1-3DES", "pkcs8 -topk8 -v2 des3", "pkcs8 -topk8 -scrypt", "pkcs8 -topk8 -v2 aes128 -v2prf hmacWithSHA512",
		"pkcs8 -topk8 -v1 PBE-MD5-DES -provider legacy -provider default", "ec", "ec -aes256",
	} {
		wantMember(t, args, slices.Concat(openssl(args+" -in member.pem"+out), member.CertPEM(), middle.CertPEM()), authority.CertPEM())
	}
	wantMember(t, "no keys", memberPEM, openssl("pkcs12 -export -nokeys -in ca.pem"+out))
	wantMember(t, "trustout", memberPEM, openssl("x509 -in ca.pem -addtrust serverAuth -out out"))
}

func TestWhatKeytoolWrites(t *testing.T) {
	t.Parallel()
	keytool := withTool(t, "keytool")
	const quick = "-J-XX:TieredStopAtLevel=1 -noprompt "
	keytool(quick + "-importcert -alias ca -file ca.pem -keystore out -storepass changeit")
	store := keytool(quick + "-J-Dkeystore.pkcs12.legacy -importkeystore -srckeystore both.p12 -srcstorepass changeit -destkeystore out -deststorepass changeit")
	wantMember(t, "two keys and a trusted certificate", store, store)
}
