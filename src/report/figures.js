
// The time line of waves, the chart and the grid of failures.

const ACTIONS = { prepare: "bar0", start: "good", move: "bar3", update: "bar2", maintain: "bar1", stop: "bad", release: "soft" };
const MOST_STEPS = 300;

function clock(seconds) {
  const parts = [[Math.floor(seconds / 3600), "h"], [Math.floor(seconds / 60) % 60, "m"], [seconds % 60, "s"]];
  return parts.filter(([amount]) => amount > 0).map(([amount, unit]) => shown(amount) + unit).join(" ");
}

function wavesSection(waves, fleet) {
  const seconds = waves.reduce((sum, wave) => sum + wave.seconds, 0), length = (wave) => (seconds ? wave.seconds : 1);
  const total = seconds || waves.length, name = (id) => fleet.names.get(id) ?? "";
  let [start, matches] = [0, () => true];
  const matching = (wave) => wave.steps.filter(([, replica, on, from]) => matches(replica?.[0], name(on)) || (from !== null && matches(null, name(from))));
  const words = ([action, replica, on, from]) =>
    replica ? `${action} ${fleet.roles[replica[0]]}/${replica[1]} ${from === null ? "on" : `${name(from)} →`} ${name(on)}` : `${action} ${name(on)}`;

  const rows = waves.map((wave, at) => {
    const actions = groupBy(wave.steps, (step) => step[0]);
    const span = element("div", "span", actions.map(([action, steps]) => {
      const part = keyed(element("i"), ACTIONS[action]);
      part.style.flex = steps.length;
      return part;
    }));
    Object.assign(span.style, { marginLeft: `min(${(100 * start) / total}%, 100% - 3px)`, width: `${(100 * length(wave)) / total}%` });
    start += length(wave);
    const summary = [...actions.map(([action, steps]) => `${shown(steps.length)} to ${action}`), clock(wave.seconds)].filter(Boolean).join(", ");
    const list = element("ul");
    const row = element("details", "wave", element("summary", "", `Wave ${at + 1}`, element("div", "lane", span), element("span", "soft", summary)), list);
    row.ontoggle = () => {
      const steps = row.open ? matching(wave) : [], more = steps.length - MOST_STEPS;
      const lines = steps.slice(0, MOST_STEPS).map(words).concat(more > 0 ? `… and ${shown(more)} more: search to narrow them` : []);
      list.replaceChildren(...lines.map((line) => element("li", "", line)));
    };
    return row;
  });
  fleet.onSearch((test) => {
    matches = test;
    rows.forEach((row, at) => {
      row.classList.toggle("dim", !matching(waves[at]).length);
      row.ontoggle();
    });
  });
  const note = `${seconds ? `One after another, the waves take ${clock(seconds)}.` : "No role gives a duration, so all waves are drawn alike."} Open one to see its steps.`;
  return element("section", "", element("h2", "", "Waves"), element("p", "soft", note), element("div", "card scroll", rows));
}

// The parser gives an `svg` element its namespace, which its children then share.
const SVG = new DOMParser().parseFromString("<svg></svg>", "text/html").querySelector("svg").namespaceURI;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Round numbers from at most `low` to at least `high`.
function ticks(low, high) {
  const rough = (high - low || 1) / 5, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough), first = Math.floor(low / step);
  return Array.from({ length: Math.max(Math.ceil(high / step) - first, 1) + 1 }, (_, at) => (first + at) * step);
}

function chartSection(chart) {
  const [left, right, top, bottom] = [70, 770, 30, 260];
  const points = chart.points.map((point, at) => ({ ...point, x: chart.x_title ? point.x : at })).sort((a, b) => a.x - b.x);
  const xs = chart.x_title ? ticks(points[0].x, points.at(-1).x) : [-0.5, points.length - 0.5];
  const ys = ticks(0, Math.max(0, ...points.map((point) => point.y ?? 0)));
  const scale = (all, from, to) => (value) => from + ((value - all[0]) / (all.at(-1) - all[0])) * (to - from);
  const [x, y] = [scale(xs, left, right), scale(ys, bottom, top)];
  const label = (text, x, y, anchor, tone = "") => shape("text", { x, y, "text-anchor": anchor, class: tone }, text);
  const parts = ys.flatMap((at) => [shape("line", { class: "rule", x1: left, x2: right, y1: y(at), y2: y(at) }), label(shown(at), left - 8, y(at) + 4, "end")]);
  parts.push(label(chart.y_title, 4, 14, "start"), label(chart.x_title ?? "", (left + right) / 2, bottom + 38, "middle"));
  const named = points.filter((_, at) => at % Math.ceil(points.length / 8) === 0).map((it) => [it.name.split("=").at(-1).slice(0, 14), it.x]);
  for (const [text, at] of chart.x_title ? xs.map((at) => [shown(at), at]) : named) parts.push(label(text, x(at), bottom + 18, "middle"));

  const fitting = points.filter((point) => point.tone === "good" && point.y !== null);
  if (chart.x_title) parts.push(shape("polyline", { class: "trend", points: fitting.map((it) => `${x(it.x)},${y(it.y)}`).join(" ") }));
  const failing = points.filter((point) => point.tone === "bad");
  const broken = chart.x_title && failing.find((point) => fitting.every((other) => other.x < point.x));
  if (broken) {
    const side = x(broken.x) > (left + right) / 2 ? -1 : 1;
    parts.push(shape("line", { class: "break", x1: x(broken.x), x2: x(broken.x), y1: top - 10, y2: bottom }));
    parts.push(label(`breaks at ${broken.name}`, x(broken.x) + 6 * side, top - 12, side < 0 ? "end" : "start", "bad"));
  }
  for (const point of points) {
    const title = shape("title", {}, `${point.name}: ${point.y === null ? "no plan" : shown(point.y)}`);
    parts.push(shape("circle", { class: point.tone, cx: x(point.x), cy: y(point.y ?? 0), r: 4.5 }, title));
  }
  const keys = [["good", "can be met"], ["bad", "cannot"], ["caution", "unknown"]].filter(([tone]) => points.some((it) => it.tone === tone));
  const figure = shape("svg", { viewBox: "0 0 800 305", role: "img", "aria-label": chart.title }, ...parts);
  return element("section", "", element("h2", "", chart.title), element("div", "controls", keys.map(([tone, text]) => element("span", `key ${tone}`, text))), figure);
}

function gridSection({ cells, hidden }, fleet) {
  const hasNames = cells.length <= MOST_ROOMY;
  const grid = element("div", "card cells", cells.map((cell) => {
    const made = element("div", `cell ${cell.verdict}`, hasNames && element("span", "", cell.name));
    return Object.assign(made, { title: `${cell.name}: ${cell.verdict}`, tabIndex: 0, subject: cell });
  }));
  onPick(grid, ".cell", (cell) => {
    fleet?.mark(cell.machines);
    const size = `: ${counted(cell.machines.length, "machine")} with ${counted(cell.displaced, "replica")}`;
    const verdict = element("p", "", element("b", cell.verdict, cell.verdict), size);
    inform(() => fleet?.mark(null), element("h3", "", `Without ${cell.name}`), verdict, element("p", "", cell.consequences));
  });
  const keys = groupBy(cells, (cell) => cell.verdict).map(([verdict, all]) => element("span", `key ${verdict}`, `${shown(all.length)} ${verdict}`));
  const hint = `Pick one to see its machines.${hidden ? ` ${shown(hidden)} milder ones are left out.` : ""}`;
  return element("section", "", element("h2", "", "Failures"), element("div", "controls", keys, element("span", "soft", hint)), grid);
}
