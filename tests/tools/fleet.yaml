# Names and values that Ansible would misread if they were written as they are.
machines:
  "db:22[1:3]":
    labels: {zone: eu-1, role: store}
    config: {ansible_connection: local, motd: "{{ 6 * 7 }}", "{{ 'key' }}": ["{% if 1 %}x{% endif %}"]}
  front:
    labels: {zone: eu_1}
    config: {ansible_connection: local, motd: "no", tiny: 0.0000001, version: "1.10", time: "12:30"}
  spare:
roles:
  db: {where: "db:*", config: {greeting: "{{ lookup('env', 'HOME') }}"}}
  shop/web: {replicas: 2, where: front, config: {port: 80}}
  agent: {replicas: each}
