# Three HTTP servers on three "machines", which are only names: all are processes on 127.0.0.1.
# ./service is main.rs, compiled; demo.sh shows the whole.
machines:
  node: {count: 3, resources: {slots: 2}}

roles:
  web: {replicas: 3, needs: {slots: 1}}

deploy:
  timeout: 30s
  actions:
    start: [./service, start]
    ready: [./service, ready]
    stop: [./service, stop]
    observe: [./service, observe]
