#!/bin/sh
# The tests start a RabbitMQ of their own. This installs the program, and says so.
set -eu
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

for folder in /usr/lib/rabbitmq/bin /opt/homebrew/sbin /usr/local/sbin; do
    if [ -x "$folder/rabbitmq-server" ]; then exit 0; fi
done

if command -v apt-get >/dev/null; then
    echo "Installing the system package rabbitmq-server, with apt-get. It may start a system service."
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq rabbitmq-server
elif command -v brew >/dev/null; then
    echo "Installing rabbitmq, with Homebrew"
    brew install rabbitmq
else
    echo "Install rabbitmq-server, then run make again." >&2
    exit 1
fi
