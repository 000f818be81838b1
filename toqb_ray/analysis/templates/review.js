const $ = (selector) => document.querySelector(selector);
let shown = [];
let at = 0;
// Keys act one after another, each on the row that the one before has left on the screen.
let pending = Promise.resolve();
const enqueue = (action) => { pending = pending.then(action).catch((error) => tell(`Not saved: ${error.message}`)); };

function tell(text) {
  $("#message").textContent = text;
  $("#message").hidden = !text;
}

async function ask(path, options) {
  const response = await fetch(path, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function filter() {
  const [queue, domain, fault] = ["#queue", "#domain", "#fault"].map((selector) => $(selector).value);
  shown = cases.filter((one) =>
    (!queue || one.sampled === (queue === "sample")) && (!domain || one.domain === domain) && (!fault || one.faults.includes(fault)));
  return go(Math.max(0, shown.findIndex((one) => !one.decided)));
}

async function go(position) {
  at = Math.max(0, Math.min(position, shown.length - 1));
  const one = shown[at];
  $("#case").innerHTML = one ? await (await ask(`/cases/${one.number}`)).text() : "";
  $("#kinds").hidden = $("#editor").hidden = true;
  $("#position").textContent = one ? `${at + 1} of ${shown.length}, ${shown.filter((row) => row.decided).length} decided` : "No rows";
  $("#state").textContent = one ? one.decided || (one.sampled ? "passed the checks" : "failed the checks") : "";
  $("#state").className = one ? `tag ${one.accepted ? "verified" : "unverified"}` : "";
  $("#query").textContent = one ? one.query : "";
}

async function decide(query, fault) {
  const one = shown[at];
  const body = JSON.stringify({ number: one.number, query, fault });
  const reply = await (await ask("/decisions", { method: "POST", headers: { "Content-Type": "application/json" }, body })).json();
  Object.assign(one, reply.case);
  $("#error-rate").textContent = reply.error_rate;
  tell("");
  await go(at + 1);
}

function edit() {
  $("#editor").hidden = false;
  $("textarea").value = shown[at].query;
  $("textarea").focus();
}

function press(key) {
  if (!shown.length) return;
  const choosingFault = !$("#kinds").hidden;
  const numbered = document.querySelectorAll(choosingFault ? "[data-kind]" : ".option")[Number(key) - 1];
  if (numbered) return choose(numbered);
  if (key === "a") return decide(shown[at].query);
  if (key === "e") return edit();
  if (key === "r") $("#kinds").hidden = choosingFault;
  if (key === "j" || key === "ArrowRight") return go(at + 1);
  if (key === "k" || key === "ArrowLeft") return go(at - 1);
  if (key === "Escape") return go(at);
}

const choose = ({ dataset }) => (dataset.kind ? decide(shown[at].query, dataset.kind) : decide(dataset.query));
const save = () => { const text = $("textarea").value; $("textarea").blur(); enqueue(() => decide(text)); };

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.target.matches("select")) return;
  if (event.target.matches("textarea") && event.key !== "Escape") {
    if (event.key === "Enter") { event.preventDefault(); save(); }
    return;
  }
  if (event.key === "e") event.preventDefault();
  if (event.key === "Escape") event.target.blur();
  // A key that is held down must not accept rows that nobody has read.
  if (!event.repeat || "jk".includes(event.key)) enqueue(() => press(event.key));
});
document.addEventListener("click", ({ target }) => {
  const key = target.closest("[data-key]"), choice = target.closest("[data-kind], .option");
  if (key) enqueue(() => press(key.dataset.key));
  else if (choice && getSelection().isCollapsed) enqueue(() => choose(choice));
  else if (target.closest("#editor button")) save();
});
document.addEventListener("change", ({ target }) => { if (target.matches("select")) { target.blur(); enqueue(filter); } });
enqueue(filter);
