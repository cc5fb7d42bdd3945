#!/bin/sh
# Installs conda-forge's llama-server as .tools/bin/llama-server, where the tests look for it.
set -eu

prefix="$(cd "$(dirname "$0")/.." && pwd)/.tools"

if [ ! -x "$prefix/bin/llama-server" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "This needs micromamba. Install it, or put your own llama-server on PATH." >&2
        exit 1
    fi
    # "create" would replace whatever else is installed there.
    if [ -d "$prefix/conda-meta" ]; then action=install; else action=create; fi
    # The CPU build, since the default one may bring gigabytes of CUDA.
    micromamba "$action" --yes --quiet --prefix "$prefix" \
        --override-channels --channel conda-forge 'llama.cpp=*=cpu*'
fi
"$prefix/bin/llama-server" --version
