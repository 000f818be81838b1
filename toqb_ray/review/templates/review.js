// A key or a click decides only the row on the screen, and only once that has been there long enough to be seen.
// Input that comes at any other time is dropped, and never kept for the next row.
const GLANCE_MS = 350;
const $ = (selector) => document.querySelector(selector);

// One of: waiting, arriving, reading, rejecting, editing, failed.
let mode = "waiting";
let glance;
// In the editor: the texts that were checked last, with the result, and whether the gold is the reviewer's own.
let checked = null;
let ownGold = false;
// The filter that was last worked by keyboard keeps the focus, so that the rest of a typed word stays in it.
let typingInFilter = false;

function enter(next) {
  clearTimeout(glance);
  mode = document.body.dataset.mode = next;
  for (const part of document.querySelectorAll("header, nav")) part.inert = next === "editing";
}

class Refusal extends Error {
  constructor(status, text) { super(text); this.status = status; }
}

async function ask(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Refusal(0, "toqb does not answer. Is `toqb review` still running on this port?");
  });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response.json();
}

function warn(text, canRetry = false) {
  $("#problem").hidden = !text;
  $("#problem span").textContent = text;
  $("#problem button").hidden = !canRetry;
}

// The place is in the address, so that a reload, Back and a bookmark all return to it.
const here = () => Object.fromEntries(new URLSearchParams(location.search));
const filters = ({ queue = "", domain = "", fault = "" } = here()) => ({ queue, domain, fault });
const address = (place) => `?${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
let latestView = 0;
let retry;

async function go(place, { remember = false, warning = "" } = {}) {
  const number = ++latestView;
  enter("waiting");
  try {
    const view = await ask(`/view${address(place)}`);
    if (number === latestView) show(view, place, remember, warning);
  } catch (error) {
    if (number !== latestView) return;
    retry = () => go(error.status === 400 ? {} : place, { remember });
    warn(`${warning} ${error.message}`.trim(), true);
    enter("failed");
  }
}

function show(view, place, remember, warning) {
  $("#view").innerHTML = view.html;
  $("#output").textContent = view.output;
  const domains = [...new Set(["", ...view.domains, place.domain ?? ""])];
  if (String(domains) !== String([...$("#domain").options].map((one) => one.value)) || !$("#domain").length) {
    $("#domain").replaceChildren(...domains.map((name) => new Option(name || "All domains", name)));
  }
  $("#domain").value = place.domain ?? "";
  $("#fault").value = place.fault ?? "";
  $("#fault").hidden = place.queue === "sample";
  const { of, row } = $("#row")?.dataset ?? {};
  // An empty queue has no end to return to, and may have rows after a reload.
  const end = !row && $("#end [data-key]") ? "end" : "";
  history[remember ? "pushState" : "replaceState"](null, "", address({ ...filters(place), of, row, move: end }));
  warn(warning);
  scrollTo(0, 0);
  enter("arriving");
  glance = setTimeout(() => enter("reading"), GLANCE_MS);
}

const move = (way) => go({ ...here(), move: way });

// This tab's decisions, the latest last. They outlive a reload.
const decisions = JSON.parse(sessionStorage.getItem("decisions") ?? "[]");

function keepDecisions() {
  sessionStorage.setItem("decisions", JSON.stringify(decisions.slice(-200)));
  $("#undo").hidden = !decisions.length;
}

function named() {
  const { of, row, seen } = $("#row").dataset;
  return { of, row, seen };
}

async function decide(decision) {
  const row = named(), before = mode;
  enter("waiting");
  try {
    const saved = await ask("/decisions", { ...row, ...decision, at_random: here().queue === "sample" });
    $("#outcome").innerHTML = saved.html;
    decisions.push({ filters: filters(), row: { ...row, seen: saved.seen } });
    keepDecisions();
  } catch (error) {
    return refused(error, decision, before);
  }
  await move("undecided");
}

function refused(error, typed, before) {
  if (error.status === 409) {
    const texts = [typed.query && `Your text was: ${typed.query}`, typed.calls && `Your gold was: ${typed.calls}`];
    return go(here(), { warning: [error.message, ...texts].filter(Boolean).join(" ") });
  }
  warn(error.status === 400 ? error.message : `That may not have been saved. ${error.message}`);
  enter(before);
}

async function undo() {
  const last = decisions.at(-1), before = mode;
  if (!last) return;
  let warning = "";
  enter("waiting");
  try {
    $("#outcome").innerHTML = `Undone. ${(await ask("/undo", last.row)).html}`;
  } catch (error) {
    if (error.status !== 409) return refused(error, {}, before);
    warning = error.message;
  }
  decisions.pop();
  keepDecisions();
  await go({ ...last.filters, of: last.row.of, row: last.row.row }, { warning });
}

const draft = () => ({ query: $("#text").value, calls: ownGold ? $("#calls").value : null });
const isChecked = () => checked?.texts === JSON.stringify(draft());

function edit(query) {
  $("#text").value = query ?? $("#text").defaultValue;
  $("#calls").value = $("#calls").defaultValue;
  ownGold = false;
  showCheck(null);
  enter("editing");
  scrollTo(0, 0);
  $("#text").focus();
}

function showCheck(result) {
  checked = result;
  $("#check").innerHTML = result?.html ?? "";
  $("#proceed").innerHTML = `<kbd>Enter</kbd> ${result ? "Save" : "Check"}`;
  $("#proceed").hidden = Boolean(result?.warns);
  $("#insist").hidden = !result?.warns;
}

async function check() {
  const typed = draft(), row = $("#row");
  const isCurrent = () => mode === "editing" && row === $("#row") && JSON.stringify(typed) === JSON.stringify(draft());
  try {
    const result = await ask("/checks", { ...named(), ...typed });
    if (!isCurrent()) return;
    if (!ownGold) $("#calls").value = result.calls;
    warn("");
    showCheck({ ...result, texts: JSON.stringify(typed), at: performance.now() });
  } catch (error) {
    if (!isCurrent()) return;
    if (error.status === 409) refused(error, typed, mode);
    else warn(error.message);
  }
}

function proceed(insists) {
  if (!isChecked()) return check();
  if (performance.now() - checked.at > GLANCE_MS && (insists || !checked.warns)) return decide(draft());
}

function editAndCheck(query) {
  edit(query);
  return check();
}

const valueOf = (within, key) => [...document.querySelectorAll(`${within} [data-key]`)].find((one) => one.dataset.key === key)?.value;
const MOVES = { j: "next", ArrowRight: "next", k: "previous", ArrowLeft: "previous" };

function press(key) {
  if (key === "Escape" && ["editing", "rejecting"].includes(mode)) {
    document.activeElement.blur();
    warn("");
    return enter("reading");
  }
  if (mode === "failed") return key === "Enter" && retry();
  if (mode === "editing") return key.endsWith("Enter") && proceed(key !== "Enter");
  if (mode === "rejecting") return valueOf("#kinds", key) && decide({ fault: valueOf("#kinds", key) });
  if (mode === "waiting") return;
  if (Object.hasOwn(MOVES, key)) return ($("#row") || MOVES[key] === "previous") && move(MOVES[key]);
  if (key === "u") return undo();
  if (mode !== "reading" || !$("#row")) return;
  if (key === "a") return "rejected" in $("#row").dataset ? editAndCheck() : decide({});
  if (key === "e") return edit();
  if (key === "r") return enter("rejecting");
  if (valueOf("#case", key) !== undefined) return editAndCheck(valueOf("#case", key));
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event, isCommand = event.ctrlKey || event.metaKey;
  if (event.isComposing || event.altKey || (isCommand && key !== "Enter")) return;
  if (target.matches("select")) {
    typingInFilter = true;
    if (key === "Escape") target.blur();
    return;
  }
  if (target.matches("textarea") && (event.shiftKey || !["Enter", "Escape"].includes(key))) return;
  if (target.matches("button") && [" ", "Enter"].includes(key) && !isCommand) return;
  // The key that opens the editor is not to be typed into it.
  if (key === "Enter" || /^\w$/.test(key)) event.preventDefault();
  if (!event.repeat || Object.hasOwn(MOVES, key)) press(isCommand ? "Control+Enter" : key);
});

document.addEventListener("pointerdown", () => { typingInFilter = false; });

document.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button");
  if (!button) return;
  // A button that kept the focus would take the Space that is meant to scroll.
  button.blur();
  if (detail > 1) return;
  if (button.dataset.queue) go({ ...filters(), queue: button.dataset.queue }, { remember: true });
  // A candidate's digit must not be taken for a kind of fault.
  else if (mode !== "rejecting" || button.closest("#kinds")) press(button.dataset.key);
});

document.addEventListener("input", ({ target }) => {
  if (!target.matches("textarea")) return;
  ownGold ||= target.matches("#calls");
  showCheck(null);
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches("select")) return;
  if (!typingInFilter) target.blur();
  go({ ...filters(), domain: $("#domain").value, fault: $("#fault").value }, { remember: true });
});

addEventListener("popstate", () => go(here()));
addEventListener("pageshow", ({ persisted }) => persisted && go(here()));
keepDecisions();
go(here());
