# Two, so that one takes the runs over when the other goes. They get no API key.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: evofleet-scheduler
spec:
  replicas: 2
  selector:
    matchLabels: {app: evofleet, component: scheduler}
  template:
    metadata:
      labels: {app: evofleet, component: scheduler}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: scheduler
          image: evofleet
          args: [scheduler]
          envFrom:
            - secretRef: {name: evofleet-redis}
          ports:
            - {name: http, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
