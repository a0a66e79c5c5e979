include:
  - table: table.csv
    into: machines
    name: ${row.host}
    filter: row.state != "retired" and (row.cores == null or number(row.cores) > 0)
    each:
      resources: {cpu: "${row.cores}", memory: "${row.memory_gib}Gi"}
      labels: {rack: "${row.rack}", disk: "${row.disk}"}
      cost: ${row.cost}
roles:
  web: {replicas: 2, needs: {cpu: 1, memory: 1Gi}, spread: rack}
