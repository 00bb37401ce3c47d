# Eight pods share one search. Give it an image that has `failshut`, and a ReadWriteMany claim.
# For your own agent, use `run ... -- COMMAND` in place of `conformance`.
# When the job has ended, `failshut merge /reports/shard-*` gives the verdict.
apiVersion: batch/v1
kind: Job
metadata:
  name: failshut
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  # A shard that was evicted or killed is run again.
  backoffLimitPerIndex: 2
  podFailurePolicy:
    rules:
      # An evicted pod is interrupted, and exits 3 too, so this rule comes first.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
      # A finding, bad input or "inconclusive" is a result: it would only come again.
      - action: FailIndex
        onExitCodes: {containerName: failshut, operator: In, values: [1, 2, 3]}
  template:
    spec:
      restartPolicy: Never
      # The sandbox of `failshut run` needs this and the `securityContext` below. A claim on NFS cannot be
      # mounted so: there, leave this out, and make the context `privileged: true` with a `runAsUser`.
      hostUsers: false
      containers:
        - name: failshut
          image: your-registry.example/failshut
          command: [sh, -c]
          args:
            - >
              exec failshut conformance --for 30m
              --shard "$JOB_COMPLETION_INDEX/8" --out "/reports/shard-$JOB_COMPLETION_INDEX"
          securityContext:
            procMount: Unmasked
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
          resources:
            requests: {cpu: "2", memory: 256Mi}
            # failshut starts a job for each core that it may use, which is else the node's every one.
            limits: {cpu: "2", memory: 512Mi}
          volumeMounts:
            - {name: reports, mountPath: /reports}
      volumes:
        - name: reports
          persistentVolumeClaim: {claimName: failshut-reports}
