# There are 24 GPUs and 22 are asked for, but those that are left over are scattered.
machines:
  accel:
    count: 6
    resources: {cpu: 32, memory: 128Gi, gpu: 4}
    cost: 900
  plain:
    count: 10
    resources: {cpu: 16, memory: 64Gi}
    cost: 120

roles:
  train:
    replicas: 6
    needs: {cpu: 8, memory: 48Gi, gpu: 3}
  tune:
    replicas: 2
    needs: {cpu: 4, memory: 16Gi, gpu: 2}
  api:
    replicas: 12
    needs: {cpu: 2, memory: 4Gi}
