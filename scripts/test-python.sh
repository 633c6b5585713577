#!/usr/bin/env bash
# Usage: scripts/test-python.sh WHEEL [REQUIREMENT...]
# Runs python/tests on a wheel, in an environment of its own. A requirement such as 'numpy<2' pins a version.
set -euo pipefail
wheel=$(realpath "${1:?usage: $0 WHEEL [REQUIREMENT...]}")
cd "$(dirname "$0")/.."
environment=$(mktemp -d)
trap 'rm -rf "$environment"' EXIT
"${PYTHON:-python3}" -m venv "$environment"
"$environment/bin/pip" install --quiet --disable-pip-version-check --no-compile "$wheel" pillow pytest "${@:2}"
"$environment/bin/pytest" --quiet -p no:cacheprovider
