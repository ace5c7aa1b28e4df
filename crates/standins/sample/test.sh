#!/bin/sh
set -eu

expect() {
    want=$1
    shift
    got=$(sh greet.sh "$@")
    [ "$got" = "$want" ] || { echo "expected '$want', got '$got'"; exit 1; }
}

expect "Hello, world!"
expect "Hello, Ada!" Ada
echo "All tests passed."
