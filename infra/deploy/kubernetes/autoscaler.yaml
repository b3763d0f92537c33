# It needs KEDA, and a Prometheus that scrapes the schedulers.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: evofleet-worker
spec:
  scaleTargetRef:
    name: evofleet-worker
  minReplicaCount: 1
  maxReplicaCount: 16
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        query: max(evofleet_backlog) # each scheduler reports the whole fleet
        threshold: "16" # jobs a worker
