#!/bin/sh
if grep -q 'git push'; then
  echo "That command is not allowed." >&2
  exit 2
fi
