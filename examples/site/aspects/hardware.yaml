prototypes:
  rack-server:
    extends: linux
    reserved: {cpu: 500m, memory: 1Gi}
    config:
      console_timeout: 3600
      packages: !append [ipmitool]

include:
  - table: servers.csv
    into: machines
    name: ${row.host}
    filter: row.state == "in service"
    each:
      extends: [rack-server, hardened]
      resources: {cpu: "${row.cores}", memory: "${row.memory_gib}Gi"}
      labels: {rack: "${row.rack}", disk: "${row.disk}"}
      cost: ${row.cost}
