#!/usr/bin/env bash
# Installs the built wheel in a new project outside the checkout, and runs pytest there with the given arguments.
# `make test-python` calls it.
set -euo pipefail
wheel=$(realpath "$1")
shift
package=$(realpath "$(dirname "$0")/..")
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT
cd "$project"

"$package/.venv/bin/python" -m venv --without-pip .venv
"$package/.venv/bin/pip" --python .venv/bin/python install -q --disable-pip-version-check --no-compile \
	-c "$package/requirements-dev.txt" "$wheel" aiozk kazoo pytest pytest-xdist
cp "$package"/tests/*.py .
# shellcheck disable=SC2016 # the backquotes are Markdown's
sed -n '/^```python$/,/^```$/{/^```/!p;}' "$package/README.md" >test_readme.py

.venv/bin/python -c 'import paddock_zk; paddock_zk.start().close()' # so that the workers do not each compile
PADDOCK_CHECKOUT=$(realpath "$package/../..") .venv/bin/pytest -q --strict-markers "$@"
