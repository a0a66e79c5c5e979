# A spec for plan. Try these, then make it your own:
#   plan allocate.yaml                                    the cheapest placement, and the steps to it
#   plan allocate.yaml -o fleet.json                      keep it as the record of what runs
#   plan allocate.yaml --from fleet.json --drain small-1  empty a machine safely
#
# For completion in an editor, run `plan schema -o plan.schema.json` and make this the first line:
#   # yaml-language-server: $schema=plan.schema.json

machines:
  small:
    count: 6                          # small-1 ... small-6; `any` is as many as the plan wants
    resources: {cpu: 4, memory: 16Gi} # any resources that you care to name
    labels: {zone: [a, b, c]}         # a list is dealt out in turn
    cost: 70                          # paid for each machine that is used
  big:
    count: 3
    resources: {cpu: 16, memory: 64Gi}
    labels: {zone: [a, b, c], disk: ssd}
    cost: 260

roles:
  db:
    replicas: 2
    needs: {cpu: 8, memory: 48Gi}     # for each replica
    where: {disk: ssd}                # only on these machines
    max_per: {zone: 1}                # at most one in a zone
    move: restart                     # never two copies of one replica
  web:
    replicas: 6
    needs: {cpu: 1500m, memory: 2Gi}
    spread: zone                      # evenly over the zones
    prefer: {max_per: {machine: 2}}   # a soft rule
    after: [db]                       # start once db has
  agent:
    replicas: each                    # on every machine that is used
    needs: {cpu: 100m, memory: 128Mi}

# Where replicas run now, if they do:
# current: {db: [big-1, big-2]}

# The goals, most important first. These are the default.
minimize: [moves, penalty, cost]
