# Every broker gets an id of its own, and a port that nothing else on its machine has.
machines:
  host: {count: 4, resources: {cpu: 16}}

roles:
  broker:
    replicas: 4
    needs: {cpu: 2}
    config: {id: !range [1, 9], port: !range [9092, 9094]}
  registry:
    needs: {cpu: 1}
    config: {port: 9092}

constraints:
  unique-ids: distinct(i.config.id for i in roles.broker.instances)
  free-ports: all(distinct(i.config.port for i in m.instances) for m in machines)
