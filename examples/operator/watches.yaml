- group: search.example.com
  version: v1
  kind: Solr
  playbook: site.yml
  # A resource's spec becomes Ansible variables. Unmarked, a {{ }} in one could print any password.
  markUnsafe: true
