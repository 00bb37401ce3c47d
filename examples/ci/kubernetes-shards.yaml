# Eight pods share one search. Give it an image that has `failshut`, and a ReadWriteMany claim.
# When the job has ended, `failshut merge /reports/shard-*` gives the verdict.
apiVersion: batch/v1
kind: Job
metadata:
  name: failshut
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  # A finding is a result, so its shard is not run again, and does not stop the others.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: failshut
          image: your-registry.example/failshut
          command: [sh, -c]
          args:
            - >
              exec failshut conformance --for 30m
              --shard "$JOB_COMPLETION_INDEX/8" --out "/reports/shard-$JOB_COMPLETION_INDEX"
          resources:
            requests: {cpu: "2", memory: 256Mi}
          volumeMounts:
            - {name: reports, mountPath: /reports}
      volumes:
        - name: reports
          persistentVolumeClaim: {claimName: failshut-reports}
