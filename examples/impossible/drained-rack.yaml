# A rack is to be emptied for repair, and the other two lack the memory.
machines:
  node:
    count: 6
    resources: {cpu: 16, memory: 64Gi}
    reserved: {memory: 4Gi}
    labels: {rack: [r1, r2, r3]}
    cost: 150

roles:
  search:
    replicas: 6
    needs: {cpu: 4, memory: 28Gi}
  cache:
    replicas: 6
    needs: {cpu: 1, memory: 14Gi}
    priority: 1

current:
  search: [node-1, node-2, node-3, node-4, node-5, node-6]
  cache: [node-1, node-2, node-3, node-4, node-5, node-6]

drain: {rack: r3}
