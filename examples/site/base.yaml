by: jane

vars:
  domain: cs.example.edu

prototypes:
  # What every machine has, unless someone knows better.
  linux: !default
    config:
      hostname: ${this.name}.${vars.domain}
      ntp: ntp.${vars.domain}
      ssh: {port: 22, root_login: true}
      log_space: !add 2Gi
      packages: !append [openssh, chrony]
