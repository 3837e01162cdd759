# Every judder service. An overlay adds the addresses of Kafka, InfluxDB and storage; the Secret `judder` is yours.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: judder
resources:
  - namespace.yaml
  - gateway.yaml
  - pipeline.yaml
  - recorder.yaml
  - archiver.yaml
  - console.yaml
  - retrain.yaml
  - metrics.yaml
  - network-policies.yaml
configMapGenerator:
  - name: judder
    literals: [JUDDER_HOST=0.0.0.0]
patches:
  - {path: service-pod.yaml, target: {kind: Deployment}}
