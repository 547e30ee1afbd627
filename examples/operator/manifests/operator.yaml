# Apply it once in each namespace: kubectl apply -n solr-prd -f operator.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: solr-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: solr-operator
rules:
  # All that inlay needs: to get one Secret by its name.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [ansible-vault]
    verbs: [get]
  # The operator's own.
  - apiGroups: [search.example.com]
    resources: [solrs]
    verbs: [get, list, watch]
  - apiGroups: [search.example.com]
    resources: [solrs/status]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: solr-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: solr-operator}
subjects:
  - {kind: ServiceAccount, name: solr-operator}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: solr-operator
spec:
  replicas: 1
  selector:
    matchLabels: {app: solr-operator}
  template:
    metadata:
      labels: {app: solr-operator}
    spec:
      serviceAccountName: solr-operator
      securityContext: {runAsNonRoot: true}
      containers:
        - name: operator
          # The Ansible operator's image, with inlay on PATH and this folder as the working directory.
          image: solr-operator:1
          command: [inlay, exec, -pass-key, $(WATCH_NAMESPACE), --, ansible-operator, run, --watches-file=watches.yaml]
          env:
            - name: WATCH_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          securityContext: {allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: solr-home, mountPath: /var/solr}
      volumes:
        - name: solr-home
          emptyDir: {medium: Memory}
