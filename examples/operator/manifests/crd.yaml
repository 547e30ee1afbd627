apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: solrs.search.example.com
spec:
  group: search.example.com
  scope: Namespaced
  names: {kind: Solr, plural: solrs, singular: solr}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
