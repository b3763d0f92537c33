# One process a pod. It sets no replicas, as autoscaler.yaml does.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: evofleet-worker
spec:
  selector:
    matchLabels: {app: evofleet, component: worker}
  template:
    metadata:
      labels: {app: evofleet, component: worker}
    spec:
      terminationGracePeriodSeconds: 330 # a call's default deadline, and a little more
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: worker
          image: evofleet
          args: [worker]
          envFrom:
            - secretRef: {name: evofleet-redis}
            - secretRef: {name: evofleet-worker}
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
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
