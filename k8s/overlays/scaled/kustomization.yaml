# `external`, scraped by the Prometheus operator and scaled by KEDA. Both must be installed.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: judder
resources: [../external]
components: [../../components/prometheus-operator, ../../components/keda]
