- name: Read this namespace's users
  ansible.builtin.include_vars: "{{ ansible_operator_meta.namespace }}.yml"
  no_log: true

- name: Write Jetty's realm
  ansible.builtin.template:
    src: realm.properties.j2
    dest: "{{ solr_realm_file }}"
    mode: "0600"
  no_log: true
