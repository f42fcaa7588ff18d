#!/usr/bin/env bash
# Installs the built jar as the README says, and runs mvn test with the given arguments in a project outside the checkout.
# `make test-java` calls it.
set -euo pipefail
jar=$(realpath "$1")
shift
version=${jar##*/paddock-zk-}
package=$(realpath "$(dirname "$0")/..")
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT
cd "$project"

mvn -B -q org.apache.maven.plugins:maven-install-plugin:3.1.4:install-file -Dfile="$jar"
cp -R "$package/test/pom.xml" "$package/test/src" .
# shellcheck disable=SC2016 # the backquotes are Markdown's
sed -n '/^```java$/,/^```$/{/^```/!p;}' "$package/README.md" >src/test/java/LockTest.java

PADDOCK_CHECKOUT=$(realpath "$package/../..") mvn -B --no-transfer-progress test -Dpaddock.version="${version%.jar}" "$@"
