solr_home: /var/solr
solr_realm_file: "{{ solr_home }}/realm.properties"
solr_users: {}
