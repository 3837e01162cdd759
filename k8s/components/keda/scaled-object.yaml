# Offsets are committed every 5 s, so a pod that keeps up with 1,000 sensors shows a lag of up to 8,000.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: pipeline}
spec:
  scaleTargetRef: {name: pipeline}
  minReplicaCount: 1
  maxReplicaCount: 12
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: {scaleDown: {stabilizationWindowSeconds: 900}} # each change of size is a rebalance
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: replaced-by-kustomize
        consumerGroup: judder-features
        topic: judder.frames
        lagThreshold: "10000"
        offsetResetPolicy: earliest
