roles:
  web:
    replicas: 4
    needs: {cpu: 2, memory: 4Gi}
    across: {rack: 2}
    after: [db, files]
    config:
      url: https://www.${vars.domain}
      database_port: ${roles.db.config.port}
