# An idle pod on each GPU node, in which `lanemap fleet --kubernetes` starts its probe: see docs/kubernetes.md.
apiVersion: v1
kind: Namespace
metadata:
  name: lanemap
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lanemap
  namespace: lanemap
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: lanemap
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lanemap
    spec:
      # The GPU Operator provides both. On AMD, or without the operator, see docs/kubernetes.md.
      runtimeClassName: nvidia
      nodeSelector:
        nvidia.com/gpu.present: "true"
      # A node that is tainted as faulty is the one most worth checking.
      tolerations:
        - operator: Exists
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: lanemap
          image: localhost/lanemap:0.1.0
          command: [sh, -c, "while sleep 3600; do :; done"]
          env:
            # It sees every GPU and claims none, so that jobs can still have them.
            - name: NVIDIA_VISIBLE_DEVICES
              value: all
            - name: LANEMAP_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          # A limit on CPU time would make host memory read slow.
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: home
              mountPath: /tmp
      volumes:
        - name: home
          emptyDir:
            sizeLimit: 256Mi
---
# All that a user of `lanemap fleet --kubernetes` needs. Nobody has it until it is bound.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lanemap-user
  namespace: lanemap
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
