apiVersion: batch/v1
kind: CronJob
metadata: {name: retrain}
spec:
  schedule: "17 3 * * 0"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 86400
      template:
        metadata: {labels: {app: retrain}}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
          volumes: [{name: tmp, emptyDir: {}}]
          containers:
            - name: judder
              image: judder:0.1.0
              args: [retrain]
              envFrom:
                - configMapRef: {name: judder}
                - secretRef: {name: judder-s3, optional: true}
              env:
                - {name: OMP_NUM_THREADS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
              resources:
                requests: {cpu: "1", memory: 1Gi}
                limits: {cpu: "2", memory: 2Gi}
              securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
              volumeMounts: [{name: tmp, mountPath: /tmp}]
