#!/bin/sh
# It refuses by what it prints, or with `by-code` by its exit code.
grep -q 'git push' || exit 0
if [ "${1:-}" = by-code ]; then
  echo "That command is not allowed." >&2
  exit 2
fi
echo '{"decision": "block", "reason": "That command is not allowed."}'
