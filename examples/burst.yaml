# Rent cloud machines only for what has no room on the own site, although they are cheaper to run.
machines:
  own: {count: 3, resources: {cpu: 16}, cost: 100}
  cloud: {count: any, resources: {cpu: 8}, cost: 30}

roles:
  db: {replicas: 2, needs: {cpu: 8}, where: own, max_per: {machine: 1}}
  worker: {replicas: 11, needs: {cpu: 4}}

constraints:
  own-site-first: >
    all(m.load.cpu + i.role.needs.cpu > m.resources.cpu
        for i in instances if i.machine.labels.pool == "cloud"
        for m in machines.own)
