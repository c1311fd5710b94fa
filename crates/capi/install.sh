#!/bin/sh
# Installs the header, both libraries and the pkg-config file.
# install.sh PREFIX [FOLDER WITH THE BUILT LIBRARIES]
set -eu
prefix=${1:?usage: install.sh PREFIX [LIBRARY_FOLDER]}
here=$(dirname "$0")
built=${2:-${CARGO_TARGET_DIR:-$here/../../target}/release}
if [ $# -lt 2 ]; then
  # Cargo optimizes across crates only if no Rust library is among the outputs.
  cargo rustc --release --manifest-path "$here/Cargo.toml" --crate-type staticlib,cdylib
fi
install -D -m 644 -t "$prefix/include" "$here/include/tinsmith.h"
install -D -m 644 -t "$prefix/lib" "$built/libtinsmith_capi.a" "$built/libtinsmith_capi.so"
mkdir -p "$prefix/lib/pkgconfig"
sed -e 's|^includedir=.*|includedir=${pcfiledir}/../../include|' -e 's|^libdir=.*|libdir=${pcfiledir}/..|' \
  "$here/tinsmith.pc" >"$prefix/lib/pkgconfig/tinsmith.pc"
