#!/bin/sh
# The dashboard's tests drive a browser. This installs one, and says so.
set -eu
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

for browser in chromium chromium-browser google-chrome; do
    if command -v "$browser" >/dev/null; then exit 0; fi
done

if command -v apt-get >/dev/null; then
    echo "Installing the system package chromium, with apt-get"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium
else
    echo "Put chromium or google-chrome on the PATH, then run make again." >&2
    exit 1
fi
