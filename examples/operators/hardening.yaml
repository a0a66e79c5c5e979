# Compose this with site.yaml: whatever httpd does, it undoes.
operators:
  harden:
    check: test ! -e "srv-$PLAN_MACHINE/httpd.pid"
    fix: rm "srv-$PLAN_MACHINE/httpd.pid"
    ensures: {httpd: absent}
