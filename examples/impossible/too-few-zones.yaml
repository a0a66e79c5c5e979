# A fourth database replica, where only three zones have fast disks.
machines:
  small:
    count: 12
    resources: {cpu: 8, memory: 32Gi}
    labels: {zone: [a, b, c, d]}
    cost: 70
  big:
    count: 3
    resources: {cpu: 32, memory: 256Gi}
    labels: {zone: [a, b, c], disk: ssd}
    cost: 400

roles:
  db:
    replicas: 4
    needs: {cpu: 8, memory: 64Gi}
    where: {disk: ssd}
    max_per: {zone: 1}
  web:
    replicas: 20
    needs: {cpu: 1500m, memory: 2Gi}
    spread: zone
