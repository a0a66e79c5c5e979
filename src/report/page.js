// The frame of a report. Whatever comes from the data is added as a text node, never as markup.
"use strict";

const page = JSON.parse(document.getElementById("data").textContent);
const panel = document.querySelector("aside");
const VERDICT = /^(optimal|feasible|infeasible|unreachable|unknown|restored|degraded|outage)$/;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat()) if (child !== null && child !== false) made.append(child);
  return made;
}

const shown = (number) => number.toLocaleString("en-US", { maximumFractionDigits: 2 });
const counted = (number, noun) => `${shown(number)} ${noun}${number === 1 ? "" : "s"}`;

function keyed(made, colour) {
  made.style.setProperty("--key", `var(--${colour})`);
  return made;
}

function inform(onClose, ...content) {
  const close = element("button", "", "×");
  close.setAttribute("aria-label", "close");
  close.onclick = () => {
    panel.hidden = true;
    onClose?.();
  };
  panel.replaceChildren(close, ...content);
  panel.hidden = false;
}

// One listener serves all of a container's items, by mouse and by keyboard.
function onPick(container, selector, act) {
  const pick = (event) => {
    const item = event.target.closest(selector);
    if (item && (event.type === "click" || event.key === "Enter")) act(item.subject);
  };
  container.addEventListener("click", pick);
  container.addEventListener("keydown", pick);
}

function table() {
  const cell = (tag) => (text, column) => {
    const isVerdict = page.header[column] === "verdict" && VERDICT.test(text);
    return element(tag, page.numeric.includes(column) ? "number" : isVerdict ? text : "", text);
  };
  const rows = page.rows.map((row) => element("tr", "", row.map(cell("td"))));
  for (const row of rows) if (row.cells.length === 1) row.cells[0].colSpan = page.header.length;
  const more = page.hidden_rows > 0 && element("p", "soft", `… and ${shown(page.hidden_rows)} more, which --format csv lists`);
  return element("div", "scroll", element("table", "", element("tr", "", page.header.map(cell("th"))), rows), more);
}

function draw() {
  document.title = `${page.title}: ${page.headline}`;
  const fleet = page.fleet?.machines.length ? fleetSection(page.fleet) : null;
  const sections = [fleet?.section ?? null, page.waves.length > 0 && wavesSection(page.waves, fleet)];
  const parts = element(
    "main",
    "",
    element("h1", "", element("b", page.tone, `${page.title}: `), page.headline),
    page.notes.map((note) => element("p", note.startsWith("Downtime:") ? "bad" : "soft", note)),
    page.rows.length > 0 && table(),
    page.appendix.map((text) => element("pre", text.includes(" --> ") ? "" : "prose", text)),
    page.chart && chartSection(page.chart),
    page.grid && gridSection(page.grid, fleet),
    // A large fleet goes on for many screens, so nothing comes after it.
    page.fleet?.machines.length > MOST_ROOMY ? sections.reverse() : sections,
  );
  document.querySelector("main").replaceWith(parts);
  fleet?.restore();
}
