
// The fleet: a tile for each machine, by zone and rack, with a bar for each resource.

const MOST_BARS = 4;
// Up to this many machines, tiles have room for names.
const MOST_ROOMY = 90;
const MOST_AT_ONCE = 600;

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) (groups.get(key(item)) ?? groups.set(key(item), []).get(key(item))).push(item);
  return [...groups];
}

function meter(percent, bar) {
  const made = keyed(element("div", "meter"), percent > 100 ? "bad" : `bar${bar % MOST_BARS}`);
  made.style.setProperty("--share", `${Math.min(percent, 100)}%`);
  return made;
}

function fleetSection(fleet) {
  const { machines, roles, resources } = fleet;
  const isRoomy = machines.length <= MOST_ROOMY;
  const view = { moment: "after", query: "", marked: null, onSearch: [] };
  const burden = (machine) => (view.moment === "before" && machine.before) || machine.after;
  const hosts = ({ hosts }) => hosts.map(([role, count]) => roles[role] + (count > 1 ? `\u00a0×${count}` : "")).join(", ");
  const fullness = resources.map((_, at) => machines.reduce((sum, it) => sum + (it.after.load[at]?.[0] ?? 0), 0));
  const bars = [...resources.keys()].sort((a, b) => fullness[b] - fullness[a]).slice(0, MOST_BARS).sort((a, b) => a - b);

  function paint(machine) {
    if (!machine.tile) return;
    const { tile } = machine, now = burden(machine), shares = bars.map((at) => now.load[at]?.[0] ?? 0);
    const marks = { empty: !now.hosts.length, changed: machine.before, closed: machine.closed, over: shares.some((it) => it > 100) };
    for (const [mark, applies] of Object.entries(marks)) tile.classList.toggle(mark, Boolean(applies));
    if (isRoomy) {
      const words = element("span", "soft", hosts(now) || machine.closed || "empty");
      return tile.replaceChildren(element("b", "", machine.name), ...shares.map(meter), words);
    }
    const column = (share, bar) => {
      const made = element("i", `bar${bar}`);
      made.style.height = `${Math.min(share, 100)}%`;
      return made;
    };
    tile.replaceChildren(...(now.hosts.length ? shares.map(column) : []));
  }

  function describe(machine) {
    const moment = (title, { load, hosts: list }) => [
      element("h4", "", element("br"), title),
      ...load.flatMap((it, at) => (it ? [`${resources[at]}: ${it[1]}`, meter(it[0], Math.max(bars.indexOf(at), 0))] : [])),
      element("p", "", hosts({ hosts: list }) || "hosts nothing"),
    ];
    const place = fleet.scopes.map((scope, at) => scope !== "pool" && machine.place[at] !== null && `${scope} ${machine.place[at]}`);
    const facts = [`pool ${machine.pool}`, ...place, machine.closed].filter(Boolean).join(", ");
    const moments = machine.before ? [...moment("before", machine.before), ...moment("after", machine.after)] : moment("load", machine.after);
    inform(null, element("h3", "", machine.name), element("p", "soft", facts), ...moments);
  }

  // A query that is a role's whole name finds that role alone.
  function search() {
    const query = view.query.trim().toLowerCase(), names = roles.map((name) => name.toLowerCase());
    const isExact = names.includes(query), fits = (name) => !isExact && name.toLowerCase().includes(query);
    const wanted = names.map((name) => name === query || fits(name));
    let [found, replicas] = [0, 0];
    for (const machine of machines) {
      const held = burden(machine).hosts.reduce((sum, [role, count]) => sum + (wanted[role] ? count : 0), 0);
      const isMatch = view.marked ? view.marked.has(machine.id) : held > 0 || fits(machine.name);
      machine.isDim = !isMatch;
      machine.tile?.classList.toggle("dim", !isMatch);
      [found, replicas] = [found + isMatch, replicas + (isMatch ? held : 0)];
    }
    tally.textContent = counted(found, "machine") + (replicas ? `, ${counted(replicas, "replica")}` : "");
    for (const listener of view.onSearch) listener((role, machine) => wanted[role] || fits(machine));
  }

  function show(moment) {
    view.moment = moment;
    for (const button of switches) button.setAttribute("aria-pressed", button.textContent === moment);
    machines.filter((machine) => machine.before).forEach(paint);
  }

  // The address keeps the search and the moment, so that a link can point at them.
  function restore() {
    const wishes = new URLSearchParams(location.hash.slice(1));
    box.value = view.query = wishes.get("find") ?? "";
    show(wishes.get("show") === "before" ? "before" : "after");
    search();
  }

  function remember() {
    history.replaceState(null, "", `#${new URLSearchParams({ find: view.query, show: view.moment })}`);
    search();
  }

  function tileOf(machine) {
    machine.tile = Object.assign(element("div", machine.isDim ? "tile dim" : "tile"), { title: machine.name, tabIndex: 0, subject: machine });
    paint(machine);
    return machine.tile;
  }

  // On a large fleet, a batch of tiles is made only once it comes near the screen.
  const watcher = new IntersectionObserver((entries) => entries.forEach((it) => it.isIntersecting && it.target.fill()), { rootMargin: "600px" });
  function batch(members) {
    const tiles = element("div", "tiles");
    tiles.style.minHeight = `${26 * Math.ceil(members.length / 12)}px`;
    tiles.fill = () => {
      watcher.unobserve(tiles);
      tiles.style.minHeight = "";
      tiles.append(...members.map(tileOf));
    };
    if (machines.length <= MOST_AT_ONCE) tiles.fill();
    else watcher.observe(tiles);
    return tiles;
  }

  const batches = (members) => groupBy([...members.entries()], ([at]) => Math.floor(at / MOST_AT_ONCE)).map(([, part]) => batch(part.map((it) => it[1])));
  const heading = (at, value) => (value === null ? `no ${fleet.scopes[at]}` : fleet.scopes[at] === "pool" ? value : `${fleet.scopes[at]} ${value}`);
  const showsRacks = fleet.scopes[1] && !(isRoomy && fleet.scopes[1] === "pool");
  const rack = ([name, members]) => element("div", "rack", showsRacks ? element("h4", "", heading(1, name)) : null, batches(members));
  const zone = ([name, members]) => {
    const title = element("h3", "", fleet.scopes[0] ? `${heading(0, name)} ` : "", element("span", "soft", counted(members.length, "machine")));
    return element("div", "card", title, groupBy(members, (it) => showsRacks && it.place[1]).map(rack));
  };
  const zones = element("div", isRoomy ? "zones roomy" : "zones", groupBy(machines, (it) => it.place[0]).map(zone));
  onPick(zones, ".tile", describe);

  const [box, tally] = [element("input"), element("span", "soft")];
  Object.assign(box, { type: "search", placeholder: "Find a role or machine", ariaLabel: "Find a role or machine" });
  box.oninput = () => {
    Object.assign(view, { query: box.value, marked: null });
    remember();
  };
  const switches = (fleet.has_before ? ["before", "after"] : []).map((moment) => element("button", "", moment));
  for (const button of switches) button.onclick = () => (show(button.textContent), remember());
  const keys = bars.map((at, bar) => keyed(element("span", "key", resources[at]), `bar${bar}`));
  if (fleet.has_before) keys.push(keyed(element("span", "key", "changes"), "accent"));

  return {
    section: element("section", "", element("h2", "", fleet.title), element("div", "controls", box, switches, keys, tally), zones),
    restore,
    roles,
    names: new Map(machines.map((machine) => [machine.id, machine.name])),
    onSearch: (listener) => view.onSearch.push(listener),
    mark(ids) {
      view.marked = ids && new Set(ids);
      search();
    },
  };
}
