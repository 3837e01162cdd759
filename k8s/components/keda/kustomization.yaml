apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [scaled-object.yaml]
replacements:
  - source: {kind: ConfigMap, name: judder, fieldPath: data.JUDDER_BROKERS}
    targets: [{select: {kind: ScaledObject}, fieldPaths: [spec.triggers.0.metadata.bootstrapServers]}]
