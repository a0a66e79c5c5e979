// Runs the script of each kind of report in a DOM, and uses the page as a reader would. Usage: node report.js PLAN
"use strict";

const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const { JSDOM, VirtualConsole } = require("jsdom");

function open(command, { input = "", address = "" } = {}) {
  const run = spawnSync(process.argv[2], [...command.split(" "), "--format", "html"], { input, encoding: "utf8", maxBuffer: 1 << 28 });
  assert.ok(run.status <= 1, run.stderr);
  const virtualConsole = new VirtualConsole().on("jsdomError", (error) => {
    console.error(command, error);
    process.exitCode = 1;
  });
  // Nothing is laid out here, so whatever is watched counts as being on the screen.
  const beforeParse = (window) => {
    window.IntersectionObserver = class {
      constructor(tell) {
        this.observe = (target) => tell([{ target, isIntersecting: true }]);
      }
      unobserve() {}
    };
  };
  const { window } = new JSDOM(run.stdout, { runScripts: "dangerously", url: `http://report.invalid/${address}`, virtualConsole, beforeParse });
  const all = (selector) => [...window.document.querySelectorAll(selector)];
  assert.doesNotMatch(all("main")[0].innerHTML, /NaN|undefined|\[object/, command);
  return { window, all, text: (selector) => all(selector).map((it) => it.textContent).join(" | ") };
}

const drain = open("examples/running.yaml --drain host-1");
assert.equal(drain.text("h1"), "Optimal plan: 5 replicas on 3 machines.");
assert.equal(drain.text(".tile.closed span"), "drained");
drain.all("button").find((button) => button.textContent === "before").click();
assert.equal(drain.text(".tile.closed span"), "db, web");
drain.all(".tile.closed")[0].click();
assert.match(drain.text("aside"), /host-1.*before.*cpu: 6 of 8.*after.*hosts nothing/);
Object.assign(drain.all("input")[0], { value: "db" }).dispatchEvent(new drain.window.Event("input"));
assert.equal(drain.text(".tile:not(.dim) b"), "host-1 | host-2");
assert.equal(drain.window.location.hash, "#find=db&show=before");
Object.assign(drain.all(".wave")[0], { open: true }).dispatchEvent(new drain.window.Event("toggle"));
assert.equal(drain.text(".wave li"), "stop db/1 on host-1");
assert.equal(open("examples/running.yaml", { address: "#find=host-3" }).text(".tile:not(.dim) b"), "host-3");

const survive = open("survive examples/growth.yaml --lose rack");
assert.equal(survive.all(".cell").length, 6);
survive.all(".cell")[0].click();
assert.equal(survive.text(".tile:not(.dim) b"), "node-1 | node-7");

const whatif = open("whatif examples/growth.yaml");
assert.deepEqual([whatif.all("circle.good").length, whatif.all("circle.bad").length], [3, 1]);
assert.match(open("headroom examples/growth.yaml api").text("svg text.bad"), /^breaks at 33/);
assert.match(open("size examples/running.yaml --lose machine").text("h1"), /machine/);
assert.match(open("examples/impossible/too-few-zones.yaml").text("pre"), /db cannot have 4 replicas/);
assert.match(open("examples/impossible/drained-rack.yaml --best-effort").text("h1"), /^Partial plan/);
assert.equal(open("-", { input: "{machines: {m: {count: 700}}, roles: {web: {}}}" }).all(".tile").length, 700);

const name = "</script><img src=x>";
const marked = open("-", { input: JSON.stringify({ machines: { [name]: {} }, roles: { [name]: {} } }) });
assert.deepEqual([marked.text(".tile b"), marked.all("img").length], [name, 0]);
