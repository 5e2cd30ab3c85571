#!/bin/sh
# Checks and times Pilotlight on this machine's GPU, and writes pilotlight-gpu-report.md in the current folder.
# Without --get-cuda it uses no network, installs nothing, and needs about 1 GB in $TMPDIR.
# Options: --report FILE, --backend NAME, --get-cuda, --bench NAMES|all, --quick, --starter FILE. docs/residency.md explains them.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
tar -xzf "$(dirname "$0")/payload.tar.gz" -C "$work"

# Containers often have a GPU's Vulkan driver and not the loader.
if ldd "$work/dist/native/vulkan/libggml-vulkan.so" | grep -q 'libvulkan.*not found'; then
  export LD_LIBRARY_PATH="$work/loader${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
fi
PILOTLIGHT_BENCH_DATA="$work/traces" "$work/node" "$work/kit/main.js" "$@"
