# Two virtual machines must trade hosts. The end state is valid, but neither host can hold both on the way.
machines:
  fast:
    resources: {memory: 64Gi}
    labels: {disk: nvme}
    cost: 300
  roomy:
    resources: {memory: 64Gi}
    labels: {disk: hdd}
    cost: 200

roles:
  orders:
    needs: {memory: 48Gi}
    where: {disk: nvme}
    move: live
  archive:
    needs: {memory: 40Gi}
    where: {disk: hdd}
    move: live

current:
  orders: [roomy]
  archive: [fast]
