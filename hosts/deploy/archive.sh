#!/usr/bin/env bash
# Usage: archive.sh VERSION OS/ARCH FILE...
# Builds paddock for one platform and packs it into dist/, with the files beside it. make dist runs it.
# The same commit and tools give the same bytes: no path, owner, umask or time of the build goes in.
set -euo pipefail
version=$1 os=${2%/*} arch=${2#*/}
shift 2
name=paddock-$version-$os-$arch
dist=$PWD/dist
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir "$stage/$name"
cp -R "$@" "$stage/$name/"
CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -buildvcs=auto -ldflags='-s -w' -o "$stage/$name/" ./hosts/cmd/paddock

cd "$stage"
export TZ=UTC LC_ALL=C
chmod -R u=rwX,go=rX "$name"
chmod 644 "$name"/*.wasm
find "$name" -exec touch -t 200001010000 {} +
if [[ $os == windows ]]; then
	find "$name" | sort | zip -q -X -@ "$name.zip"
	mv "$name.zip" "$dist/"
else
	"${TAR:-tar}" --sort=name --owner=0 --group=0 --numeric-owner --format=ustar -cf - "$name" | gzip -n >"$dist/$name.tar.gz"
fi
