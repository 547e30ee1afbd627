# What the operator runs for each Solr resource: the role, on localhost, with no inventory.
- hosts: localhost
  connection: local
  gather_facts: false
  roles: [solr]
