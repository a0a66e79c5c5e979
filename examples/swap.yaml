# Two virtual machines have to trade places, and neither host has room for both.

machines:
  fast: {resources: {memory: 64Gi}}
  slow: {resources: {memory: 64Gi}}
  spare: {resources: {memory: 48Gi}}

roles:
  search: {needs: {memory: 56Gi}, move: live, where: [fast, slow], prefer: {where: fast}}
  archive: {needs: {memory: 40Gi}, move: live, prefer: {where: slow}}

current:
  search: [slow]
  archive: [fast]

minimize: penalty
