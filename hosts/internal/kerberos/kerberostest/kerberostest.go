// Package kerberostest makes the keytabs and tickets that a KDC would, for tests that have none.
package kerberostest

import (
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// The realm, and the service that has keys in it.
const (
	Realm     = "EXAMPLE.COM"
	Service   = "zookeeper/localhost"
	Principal = Service + "@" + Realm
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// keys gives each version the same key every time.
func keys(t testing.TB, versions ...int) *keytab.Keytab {
	t.Helper()
	table := keytab.New()
	for i, version := range versions {
		must(t, table.AddEntry(Service, Realm, "", time.Unix(1, 0), uint8(version), etypeID.RC4_HMAC)) // the quickest to derive
		table.Entries[i].Key = types.EncryptionKey{KeyType: etypeID.AES256_CTS_HMAC_SHA1_96, KeyValue: fmt.Appendf(nil, "hunter2 %24d", version)}
	}
	return table
}

// Keytab returns a file that has those versions of the service's key.
func Keytab(t testing.TB, versions ...int) []byte {
	t.Helper()
	content, err := keys(t, versions...).Marshal()
	must(t, err)
	return content
}

// Ticket returns a ticket for the service, under that version of its key, that is valid for an hour from start.
func Ticket(t testing.TB, client types.PrincipalName, version int, start time.Time) (messages.Ticket, types.EncryptionKey) {
	t.Helper()
	start = start.UTC()
	ticket, key, err := messages.NewTicket(client, Realm, Name(Service), Realm, types.NewKrbFlags(), keys(t, version),
		etypeID.AES256_CTS_HMAC_SHA1_96, version, start, start, start.Add(time.Hour), start.Add(time.Hour))
	must(t, err)
	return ticket, key
}

// Name splits a name at its slashes.
func Name(name string) types.PrincipalName {
	return types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, name)
}

// Cache returns a ticket cache, in version 3 of MIT's format, that has the client's ticket for version 1 of the service's key.
func Cache(t testing.TB, client string) []byte {
	t.Helper()
	start := time.Now().Add(-time.Minute)
	ticket, key := Ticket(t, Name(client), 1, start)
	file := []byte{5, 3}
	number := func(values ...int64) {
		for _, value := range values {
			file = binary.BigEndian.AppendUint32(file, uint32(value))
		}
	}
	text := func(value string) {
		number(int64(len(value)))
		file = append(file, value...)
	}
	principal := func(name string) {
		number(int64(nametype.KRB_NT_PRINCIPAL), int64(len(Name(name).NameString)))
		text(Realm)
		for _, part := range Name(name).NameString {
			text(part)
		}
	}
	principal(client)
	for _, service := range []string{"krbtgt/" + Realm, Service} { // the first only has to be there
		ticket.SName = Name(service)
		encoded, err := ticket.Marshal()
		must(t, err)
		principal(client)
		principal(service)
		number(int64(key.KeyType)<<16 | int64(key.KeyType)) // this version has the type twice
		text(string(key.KeyValue))
		number(start.Unix(), start.Unix(), start.Add(time.Hour).Unix(), 0)
		file = append(file, 0) // not user-to-user
		number(0, 0, 0)        // no flags, addresses or authorization data
		text(string(encoded))
		text("")
	}
	return file
}
