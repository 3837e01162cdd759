apiVersion: apps/v1
kind: Deployment
metadata: {name: fleet}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: fleet}}
  template:
    metadata: {labels: {app: fleet}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: tmp, emptyDir: {}}]
      containers:
        - name: judder
          image: judder:0.1.0
          args: [demo, --feed]
          envFrom: [{configMapRef: {name: judder}}]
          env: [{name: OMP_NUM_THREADS, value: "1"}]
          resources: {requests: {}, limits: {cpu: "1", memory: 1Gi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
