# Bring your own Redis, name your image below, and then:
#   kubectl create secret generic evofleet-redis --from-env-file=redis.env    # EVOFLEET_REDIS_URL
#   kubectl create secret generic evofleet-worker --from-env-file=worker.env  # keys, allowlists
#   kubectl apply -k infra/deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [scheduler.yaml, worker.yaml, autoscaler.yaml]
images:
  - {name: evofleet, newName: registry.example.com/evofleet, newTag: 0.1.0}
