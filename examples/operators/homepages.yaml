# Students' pages are to be served, but nobody sets a server up.
machines:
  students: {}

operators:
  homepages:
    check: grep -qs UserDir httpd/httpd.conf
    fix: echo UserDir >> httpd/httpd.conf
    requires: {httpd: running}
    ensures: {userdir: enabled}
