#!/bin/sh
# Makes the stores in this folder, with the tools that operators use. They guard nothing.
set -eu
cd "$(dirname "$0")"
rm -f ./*.pem ./*.p12 ./*.jks
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
ec="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"

openssl req -x509 $ec -subj /CN=authority -days 36500 -keyout "$work/ca.key" -out trust.pem
openssl req -x509 $ec -subj /CN=member -days 36500 -CA trust.pem -CAkey "$work/ca.key" \
	-addext basicConstraints=CA:false -addext subjectAltName=DNS:zk1.example -keyout "$work/key" -out "$work/cert"
cat "$work/key" "$work/cert" >keys.pem
openssl pkcs8 -topk8 -in "$work/key" -passout pass:changeit | cat - "$work/cert" >encrypted.pem
openssl pkcs12 -export -in keys.pem -certfile trust.pem -passout pass:changeit -out keys.p12
keytool -importkeystore -srckeystore keys.p12 -srcstorepass changeit -destkeystore keys.jks -deststoretype JKS -deststorepass changeit
keytool -importcert -noprompt -file trust.pem -keystore trust.jks -storetype JKS -storepass changeit
keytool -importcert -noprompt -file trust.pem -keystore trust.p12 -storetype PKCS12 -storepass changeit

# ZooKeeper's manual has each member sign its own certificate. keytool then writes PKCS#12, whatever the name.
keytool -genkeypair -alias zk1 -keyalg RSA -keysize 2048 -dname cn=zk1.example -validity 36500 -keystore self.jks -storepass changeit
keytool -exportcert -alias zk1 -keystore self.jks -storepass changeit -file "$work/self"
keytool -importcert -noprompt -file "$work/self" -keystore self-trust.jks -storepass changeit
