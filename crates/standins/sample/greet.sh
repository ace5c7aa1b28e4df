#!/bin/sh
# Prints a greeting.
set -eu

name=${1:-world}
echo "Hello, $name!"
