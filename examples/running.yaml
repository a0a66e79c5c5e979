# A small service that already runs. Try: plan examples/running.yaml --drain host-1

machines:
  host:
    count: 4
    resources: {cpu: 8, memory: 32Gi}
    labels: {zone: [a, b]}

roles:
  db:
    replicas: 2
    needs: {cpu: 4, memory: 24Gi}
    max_per: {zone: 1}
    move: restart
    duration: 2m
  web:
    replicas: 3
    needs: {cpu: 2, memory: 4Gi}
    max_per: {machine: 1}
    after: [db]
    duration: 20s

current:
  db: [host-1, host-2]
  web: [host-1, host-2, host-3]
