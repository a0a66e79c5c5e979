# An online shop in three zones: which machines should we rent, and what runs where?

machines:
  general:
    count: 9                            # general-1 ... general-9
    resources: {cpu: 8, memory: 32Gi}
    reserved: {cpu: 500m, memory: 1Gi}  # for the operating system
    labels: {zone: [a, b, c]}           # dealt out in turn
    cost: 140
  compute:
    count: 6
    resources: {cpu: 16, memory: 32Gi}
    reserved: {cpu: 500m, memory: 1Gi}
    labels: {zone: [a, b, c]}
    cost: 245
  storage:
    count: 3
    resources: {cpu: 16, memory: 128Gi}
    reserved: {cpu: 500m, memory: 2Gi}
    labels: {zone: [a, b, c], disk: nvme}
    cost: 480

roles:
  db:
    replicas: 3
    needs: {cpu: 8, memory: 96Gi}
    where: {disk: nvme}
    max_per: {zone: 1}
    move: restart                       # never two copies of one member
    duration: 3m
  cache:
    replicas: 3
    needs: {cpu: 1, memory: 12Gi}
    spread: zone
    apart: {machine: [db]}
    duration: 20s
  queue:
    replicas: 3
    needs: {cpu: 2, memory: 6Gi}
    max_per: {zone: 1}
    move: restart
    duration: 45s
  api:
    replicas: 9
    needs: {cpu: 2500m, memory: 4Gi}
    spread: zone
    max_per: {machine: 2}
    near: {zone: [cache]}
    after: [db, cache, queue]
    min_available: 75%
    duration: 30s
  worker:
    replicas: 5
    needs: {cpu: 3, memory: 5Gi}
    prefer: {apart: {machine: [db]}}    # a wish, not a must
    after: [db, queue]
    min_available: 1
    duration: 15s
  gateway:
    replicas: 3
    needs: {cpu: 1, memory: 1Gi}
    across: {zone: 3}
    after: [api]
    duration: 10s
  log-agent:
    replicas: each                      # one on every machine that is used
    needs: {cpu: 250m, memory: 512Mi}
