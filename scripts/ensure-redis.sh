#!/bin/sh
# Makes a Redis server available to the virtual environment in $1, and says what it installs.
set -eu
venv=$(cd "$1" && pwd)

has() { command -v "$1" >/dev/null 2>&1; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

for server in redis-server valkey-server; do
    if has "$server" || [ -x "$venv/bin/$server" ]; then exit 0; fi
done

# conda-forge comes first: it needs no root and starts no system service.
for conda in micromamba mamba conda; do
    if has "$conda"; then
        echo "Installing valkey-server from conda-forge into $venv/valkey, with $conda"
        "$conda" create --quiet --yes --prefix "$venv/valkey" \
            --override-channels --channel conda-forge valkey-server
        ln -sf "$venv/valkey/bin/valkey-server" "$venv/bin/valkey-server"
        exit 0
    fi
done

if has apt-get; then
    echo "Installing the system package redis-server, with apt-get"
    as_root apt-get update -qq
    as_root apt-get install -y -qq redis-server
elif has dnf; then
    echo "Installing the system package valkey, with dnf"
    as_root dnf install -y valkey
elif has brew; then
    echo "Installing valkey, with Homebrew"
    brew install valkey
else
    echo "Install redis-server or valkey-server (6.2 or newer), then run make again." >&2
    exit 1
fi
