rules:
  - name: no-recursive-delete
    tool: shell
    action: deny
    reason: destructive
    match:
      command: {regex: '\brm\s+(-\S+\s+)*(-[a-zA-Z]*[rR]|--recursive)'}
  - name: explorers
    tool: explore
    action: limit
    fanout: {max_concurrent: 3}
...
