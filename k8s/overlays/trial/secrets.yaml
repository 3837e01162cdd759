# Creates the Secret `judder` with random passwords, unless it exists. The other pods wait for it.
apiVersion: v1
kind: ServiceAccount
metadata: {name: make-secrets}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: make-secrets}
rules: [{apiGroups: [""], resources: [secrets], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: make-secrets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: make-secrets}
subjects: [{kind: ServiceAccount, name: make-secrets}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: make-secrets}
spec:
  ttlSecondsAfterFinished: 600
  template:
    spec:
      serviceAccountName: make-secrets
      restartPolicy: OnFailure
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: script, configMap: {name: make-secrets}}]
      containers:
        - name: judder
          image: judder:0.1.0
          command: [python, /script/make_secrets.py]
          resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {memory: 128Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: script, mountPath: /script}]
