# What a playbook sees in the inventory of fleet.yaml.
- hosts: role_db
  gather_facts: false
  tasks:
    - ansible.builtin.assert:
        that:
          - machine == "db:22[1:3]"
          - "'6 * 7' in config.motd"
          - "'lookup' in replicas['db/1'].greeting"
          - config.keys() | select("search", "'key'") | list | length == 1
          - "'endif' in (config.values() | string)"
          - group_names == ["label_role_store", "role_agent", "role_db", "zone_eu_1_2"]
    - ansible.builtin.copy: {content: "{{ config.motd }}", dest: "{{ folder }}/db", mode: "0600"}

- hosts: role_shop_web:&zone_eu_1
  gather_facts: false
  tasks:
    - ansible.builtin.assert:
        that:
          - groups.all | length == 2
          - replicas["shop/web/2"].port == 80
          - config.tiny == 0.0000001
          - '[config.motd, config.version, config.time] == ["no", "1.10", "12:30"]'
    - ansible.builtin.copy: {content: "{{ inventory_hostname }}", dest: "{{ folder }}/web", mode: "0600"}
