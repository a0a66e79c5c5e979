# Databases in pairs: the solver picks who is primary and who stands by for whom, in different racks.
machines:
  host: {count: 6, resources: {cpu: 8}, labels: {rack: [r1, r2, r3]}}

roles:
  db:
    replicas: 4
    needs: {cpu: 4}
    config:
      kind: !choose [primary, standby]
      peer: !one db
    constraints:
      mutual: this.config.peer.config.peer == this
      one-of-each: this.config.peer.config.kind != this.config.kind
      other-rack:
        holds: this.config.peer.machine.labels.rack != this.machine.labels.rack
        message: a database and its peer are in different racks
      primaries-apart: >
        this.config.kind == "standby"
        or sum(i.config.kind == "primary" for i in this.machine.instances) == 1
