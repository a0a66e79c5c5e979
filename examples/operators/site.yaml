# A web server on a mounted file system. Files in the spec's folder stand in for the real things.
machines:
  www: {count: 2}

operators:
  mount:
    check: test -d "srv-$PLAN_MACHINE"
    fix: mkdir "srv-$PLAN_MACHINE"
    ensures: {srv: mounted}
  httpd:
    check: test -e "srv-$PLAN_MACHINE/httpd.pid"
    fix: touch "srv-$PLAN_MACHINE/httpd.pid"
    requires: {srv: mounted}
    ensures: {httpd: running}
