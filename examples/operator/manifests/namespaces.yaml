apiVersion: v1
kind: Namespace
metadata:
  name: solr-dev
---
apiVersion: v1
kind: Namespace
metadata:
  name: solr-prd
