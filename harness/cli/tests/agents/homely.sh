#!/bin/sh
# An agent in a language with no watcher, whose tool runs a command. With `restarts`, it starts over
# when the model fails.

ask() {
  tools='[{"function": {"name": "shell", "parameters": {"properties": {"command": {"type": "string"}}}}}]'
  curl -sf -m 30 "$OPENAI_BASE_URL/chat/completions" -d "{\"model\": \"m\", \"tools\": $tools, \"messages\": [$1]}"
}

work() {
  user='{"role": "user", "content": "Go."}'
  reply=$(ask "$user") || return
  echo "$reply" > state.json
  case $reply in *'"name":"shell"'*) ;; *) return 0 ;; esac
  command=$(echo "$reply" | sed -n 's/.*\\"command\\":\\"\([^\\]*\)\\"}.*/\1/p')
  id=$(echo "$reply" | sed -n 's/.*"\(call_[a-z_0-9]*\)".*/\1/p')
  [ -n "$command" ] && sh -c "$command" || return 0
  call="{\"role\": \"assistant\", \"tool_calls\": [{\"id\": \"$id\", \"function\": {\"name\": \"shell\"}}]}"
  ask "$user, $call, {\"role\": \"tool\", \"tool_call_id\": \"$id\", \"content\": \"ok\"}"
}

work || { [ "$1" = restarts ] && work; }
