# Each replica picks the one that it calls, and the firewall must let the call through.
vars:
  reaches: {dmz: [dmz, apps], apps: [apps, data], data: [data]}

machines:
  edge: {count: 2, resources: {cpu: 8}, labels: {net: dmz}, cost: 1}
  inner: {count: 2, resources: {cpu: 8}, labels: {net: apps}, cost: 2}
  vault: {count: 2, resources: {cpu: 8}, labels: {net: data}, cost: 3}

roles:
  proxy: {replicas: 2, needs: {cpu: 2}, where: {net: dmz}, config: {calls: !one api}}
  api: {replicas: 2, needs: {cpu: 2}, config: {calls: !one store}}
  store: {needs: {cpu: 4}, where: {net: data}}

constraints:
  reachable: >
    all(i.config.calls.machine.labels.net in vars.reaches[i.machine.labels.net]
        for i in instances if i.config.calls != null)
  balanced: distinct(i.config.calls for i in roles.proxy.instances)
