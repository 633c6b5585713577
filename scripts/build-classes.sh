#!/usr/bin/env bash
# Usage: scripts/build-classes.sh JAR
# Compiles the Java and Kotlin APIs against Android's own classes, so that they use nothing that it lacks.
set -euo pipefail
jar=$(realpath -m "${1:?usage: $0 JAR}")
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
source scripts/tools.sh
use_android_tools
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT

find android/java -name '*.java' -exec \
  javac -source 8 -target 8 -bootclasspath "$ANDROID_JAR" -Xlint:all,-options -Werror -d "$classes" {} +
# An older language version keeps the classes readable by apps' older compilers.
kotlinc android/kotlin -Werror -language-version 2.0 -api-version 2.0 -Xsuppress-version-warnings -jvm-target 1.8 \
  -no-jdk -module-name flintlite -cp "$ANDROID_JAR:$classes" -d "$classes"
jar cf "$jar" -C "$classes" .
