const LOST = "This page has lost its link to Python. If that lasts, reload the page or run the cell again.";

function save(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// anywidget drops every message to a widget whose module took over 2 s to load, as on a busy first start.
// Its base class has no such limit, so that takes the messages instead.
async function revive(manager, id) {
  const view = await manager.get_model(id), base = Object.getPrototypeOf(Object.getPrototypeOf(view));
  view.comm?.on_msg(base._handle_comm_msg.bind(view));
}

// JupyterLab would take Enter and the arrow keys from a panel's controls.
function keepKeys({ target }) {
  if (target.closest?.(".vl")) target.setAttribute("data-lm-suppress-shortcuts", "");
}

function watchConnection(model, alert) {
  const kernel = model.widget_manager.kernel;
  let ended = false;
  function show() {
    ended ||= ["dead", "restarting", "autorestarting"].includes(kernel.status);
    const lost = ended || kernel.connectionStatus !== "connected";
    alert.textContent = lost ? LOST : model.get("error");
    if (!lost) model.send("shown");
  }
  kernel?.connectionStatusChanged.connect(show);
  kernel?.statusChanged.connect((_, status) => status !== "busy" && status !== "idle" && show());
}

// The address bar serves reload and Back, and the tab's storage serves the links between the pages.
function keepSettings(model) {
  let timer, written = -Infinity;
  function write() {
    clearTimeout(timer);
    if (location.search === `?${model.get("query")}`) return;
    written = performance.now();
    history.replaceState(null, "", `?${model.get("query")}`);
  }
  function keep() {
    sessionStorage[`volleylab:${model.get("page")}`] = `?${model.get("query")}`;
    clearTimeout(timer);
    timer = setTimeout(write, 500);
  }
  model.on("change:query", keep);
  // A change of address would hold up the drawing, and browsers limit how often it may happen.
  model.on("change:status", () => model.get("status") || performance.now() - written < 500 || write());
  keep();
  // A click or a shortcut may be a reload, which must find the latest settings.
  addEventListener("pointerdown", write, true);
  addEventListener("keydown", (event) => (event.key === "F5" || event.ctrlKey || event.metaKey) && write(), true);
  for (const kind of ["pointerdown", "focusin", "click"]) {
    addEventListener(kind, ({ target }) => {
      if (target.dataset?.page) target.search = sessionStorage[`volleylab:${target.dataset.page}`] ?? "";
    }, true);
  }
  addEventListener("pageshow", (event) => event.persisted && location.reload()); // Its kernel has gone.
}

function askBeforeLeaving(model) {
  addEventListener("beforeunload", (event) => model.get("at_stake") && event.preventDefault());
  // Voila ends the kernel with these two calls before the user has answered. The server ends it later.
  for (const [owner, name] of [[navigator, "sendBeacon"], [model.widget_manager.kernel, "dispose"]]) {
    const usual = owner[name].bind(owner);
    owner[name] = (...given) => model.get("at_stake") || usual(...given);
  }
}

function serveDialog(model, dialog) {
  const [title, area] = dialog.children, [copy, keep] = dialog.querySelectorAll("button");
  copy.onclick = () => {
    area.select();
    // The clipboard API is closed to pages served to a class over plain HTTP.
    if (document.execCommand("copy")) copy.textContent = "Copied";
  };
  model.on("msg:custom", ({ heading, name, text }, buffers) => {
    if (!heading) return save(name, buffers[0]);
    title.textContent = area.ariaLabel = heading;
    area.value = text;
    area.rows = Math.min(22, text.split("\n").length + 5);
    copy.textContent = "Copy";
    keep.hidden = !name;
    keep.onclick = () => save(name, text);
    dialog.showModal();
  });
}

async function render({ model, el }) {
  el.classList.add("vl-shell");
  addEventListener("focusin", keepKeys);
  el.innerHTML = `<h1></h1><p class="vl-hint"></p><p class="vl-error" role="alert"></p>
    <p class="vl-status" role="status"></p>
    <dialog><h2></h2><textarea readonly spellcheck="false"></textarea><form method="dialog">
      <button type="button" class="jupyter-button">Copy</button><button type="button" class="jupyter-button">Save</button>
      <button class="jupyter-button">Close</button></form></dialog>`;
  const places = { title: "h1", hint: ".vl-hint", error: ".vl-error", status: ".vl-status" };
  for (const [trait, selector] of Object.entries(places)) {
    const show = () => (el.querySelector(selector).textContent = model.get(trait));
    model.on(`change:${trait}`, show);
    show();
  }
  watchConnection(model, el.querySelector(".vl-error"));
  serveDialog(model, el.querySelector("dialog"));
  await Promise.all(model.get("_views").map((id) => revive(model.widget_manager, id)));
  model.send("shown");
  if (document.querySelector("[data-voila]")) {
    askBeforeLeaving(model);
    keepSettings(model);
  }
}

export default { render };
