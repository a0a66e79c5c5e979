# A service in three zones, for the capacity studies: how far can it grow, and what can it lose?

machines:
  node:
    count: 12
    resources: {cpu: 16, memory: 64Gi}
    labels: {zone: [a, b, c], rack: [a1, b1, c1, a2, b2, c2]}
    cost: 250

roles:
  db:
    replicas: 3
    needs: {cpu: 8, memory: 48Gi}
    max_per: {rack: 1}
    min_available: 2
    move: restart
    duration: 2m
  api:
    replicas: 18
    needs: {cpu: 4, memory: 8Gi}
    spread: zone
    after: [db]
    duration: 30s
  worker:
    replicas: 20
    needs: {cpu: 2, memory: 6Gi}
    after: [db]
    duration: 15s

scenarios:
  sale: {scale: {api: 1.5}}
  next-year: {scale: {api: 1.3, worker: 1.3}}
  sale-without-a-rack: {scale: {api: 1.5}, down: {rack: a1}}
