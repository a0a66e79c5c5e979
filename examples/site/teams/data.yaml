roles:
  db:
    replicas: 2
    needs: {cpu: 6, memory: 32Gi}
    where: {disk: ssd}
    max_per: {rack: 1}
    config: {port: 5432}
  files:
    needs: {cpu: 1, memory: 4Gi}
    config:
      # Collated from wherever the web servers end up.
      clients: ${sorted(set(i.machine.config.hostname for i in roles.web.instances))}
