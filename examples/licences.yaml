# A licence is paid for each core of each host that runs the database, so small hosts can be the cheap ones.
vars: {per_core: 40}

machines:
  large: {count: 3, resources: {cpu: 32, memory: 128Gi}, cost: 500}
  small: {count: 4, resources: {cpu: 8, memory: 64Gi}, cost: 200}

roles:
  db: {replicas: 2, needs: {cpu: 6, memory: 48Gi}, max_per: {machine: 1}}
  web: {replicas: 12, needs: {cpu: 2, memory: 4Gi}}
  balancer: {replicas: {min: 1, max: 6}, needs: {cpu: 1}}

constraints:
  one-per-five: 5 * roles.balancer.replicas >= roles.web.replicas

minimize:
  - cost + sum(vars.per_core * m.resources.cpu for m in machines if roles.db.on(m) > 0)
  - roles.balancer.replicas
