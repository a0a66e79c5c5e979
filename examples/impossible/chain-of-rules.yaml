# Three teams wrote one sensible rule each.
machines:
  node:
    count: 9
    resources: {cpu: 16}
    labels: {zone: [a, b, c]}
    cost: 100
  accel:
    count: 2
    resources: {cpu: 32}
    labels: {zone: [a, b], gpu: a100}
    cost: 900

roles:
  front:
    replicas: 6
    needs: {cpu: 2}
    across: {zone: 3}
    near: {zone: [cache]}
  cache:
    replicas: 3
    needs: {cpu: 4}
    near: {zone: [model]}
  model:
    replicas: 3
    needs: {cpu: 8}
    where: {gpu: a100}
