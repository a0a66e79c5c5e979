# A department's site. Jane runs it; others own an aspect or a service, and may set only that.
by: jane

include:
  - base.yaml
  - {file: aspects/security.yaml, by: security}
  - {file: aspects/hardware.yaml, by: hardware}
  - {file: teams/web.yaml, by: web}
  - {file: teams/data.yaml, by: data}

access:
  "**": [jane]
  prototypes.hardened: [security]
  prototypes.rack-server: [hardware]
  machines: [jane, hardware, security]
  machines.*.config.ssh: [jane, security]
  roles.web: [jane, web]
  roles.files: [jane, data]
  roles.db: [jane, data]

# Where two aspects disagree, security has the last word.
precedence: [[security, hardware]]

machines:
  gateway:
    extends: [rack-server, hardened]
    resources: {cpu: 4, memory: 8Gi}
    labels: {rack: r1}
    cost: 20
    only: []
    config:
      ssh: {port: 2222}
      packages: !append [nftables]

scenarios:
  term-start: {scale: {web: 2}}
  rack-r2-lost: {down: {rack: r2}}
