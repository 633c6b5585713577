#!/usr/bin/env bash
# Usage: scripts/test-python-packages.sh WHEEL
# Runs birdnetlib and openwakeword, unmodified, on tflite_runtime and on a wheel. It needs espeak-ng, SoX,
# and a Python that tflite_runtime has a wheel for: 3.11 at most.
set -euo pipefail
wheel=$(realpath "${1:?usage: $0 WHEEL}")
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"${PYTHON:-python3}" -m venv "$work"
"$work/bin/pip" install --quiet --disable-pip-version-check --no-compile "$wheel" 'numpy<2' librosa \
  tflite-runtime==2.14.0 birdnetlib==0.18.1 openwakeword==0.6.0 pyopen-wakeword==1.1.0
espeak-ng -v en-us -s 140 -w "$work/spoken.wav" alexa
sox -D "$work/spoken.wav" -r 16000 -b 16 -c 1 "$work/alexa.wav" gain -3 pad 1 1
"$work/bin/python" -W ignore python/tests/packages.py "$work/alexa.wav"
