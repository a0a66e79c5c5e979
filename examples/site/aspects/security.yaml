prototypes:
  hardened:
    extends: linux
    config:
      ssh: {root_login: !final false}
      console_timeout: 300
      log_space: !add 10Gi
      packages: !append [chrony, auditd]
