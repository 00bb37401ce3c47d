#!/bin/sh
if grep -q 'rm -rf'; then
  echo "That command is not allowed." >&2
  exit 2
fi
