// Each domain's tools, and the assertion. Written by `toqb export`.
const { spawn } = require("node:child_process");
const path = require("node:path");
const { createInterface } = require("node:readline");

// promptfoo runs a tool's texts as templates, so whatever would be a tag becomes an expression that prints it.
const inert = (_, value) => (typeof value === "string" ? value.replace(/\{(?=[{%#])|#(?=\})/g, '{{ "$&" }}') : value);

for (const [domain, { tools }] of Object.entries(require("./toqb_domains.json"))) {
  exports[`tools_${domain}`] = () => JSON.parse(JSON.stringify(tools), inert);
}

// One process scores every row, in order. A Python assertion would start one for each.
const waiting = [];
let scorer;

function start() {
  const python = process.env.PROMPTFOO_PYTHON || "python";
  const child = spawn(python, [path.join(__dirname, "toqb_promptfoo.py")], { stdio: ["pipe", "pipe", "inherit"] });
  const fail = () => {
    scorer = undefined;
    for (const { reject } of waiting.splice(0)) {
      reject(new Error(`The scorer stopped. Set PROMPTFOO_PYTHON to a Python that has toqb-ray; it is ${python}.`));
    }
  };
  child.on("error", fail).on("close", fail);
  child.stdin.on("error", () => {}); // "close" reports it
  createInterface({ input: child.stdout }).on("line", (line) => {
    waiting.shift().resolve(JSON.parse(line));
    if (!waiting.length) child.stdout.unref(); // or promptfoo could not end
  });
  child.unref();
  return child;
}

exports.score = (output, { vars, test }) =>
  new Promise((resolve, reject) => {
    scorer ??= start();
    waiting.push({ resolve, reject });
    scorer.stdout.ref();
    scorer.stdin.write(JSON.stringify([test.metadata.domain, vars.id, output]) + "\n");
  });
