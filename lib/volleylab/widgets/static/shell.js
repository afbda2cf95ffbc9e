const LOST = "This page has lost its link to Python. If that lasts, reload the page or run the cell again.";

function save(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function render({ model, el }) {
  el.classList.add("vl-shell");
  el.innerHTML = `<h1></h1><p class="vl-hint"></p><p class="vl-error" role="alert"></p>
    <p class="vl-status" role="status"></p>
    <dialog><h2></h2><textarea readonly spellcheck="false"></textarea><form method="dialog">
      <button type="button" class="jupyter-button">Copy</button><button type="button" class="jupyter-button">Save</button>
      <button class="jupyter-button">Close</button></form></dialog>`;
  const find = (selector) => el.querySelector(selector);
  const places = { title: "h1", hint: ".vl-hint", error: ".vl-error", status: ".vl-status" };
  for (const [trait, selector] of Object.entries(places)) {
    const show = () => (find(selector).textContent = model.get(trait));
    model.on(`change:${trait}`, show);
    show();
  }

  const kernel = model.widget_manager.kernel;
  let ended = false;
  function watch() {
    ended ||= ["dead", "restarting", "autorestarting"].includes(kernel.status);
    const lost = ended || kernel.connectionStatus !== "connected";
    find(".vl-error").textContent = lost ? LOST : model.get("error");
  }
  kernel?.connectionStatusChanged.connect(watch);
  kernel?.statusChanged.connect((_, status) => status !== "busy" && status !== "idle" && watch());

  const area = find("textarea"), [copy, keep] = el.querySelectorAll("form button");
  copy.onclick = () => {
    area.select();
    // The clipboard API is closed to pages served to a class over plain HTTP.
    if (document.execCommand("copy")) copy.textContent = "Copied";
  };
  model.on("msg:custom", ({ heading, name, text }, buffers) => {
    if (!heading) return save(name, buffers[0]);
    find("h2").textContent = area.ariaLabel = heading;
    area.value = text;
    area.rows = Math.min(22, text.split("\n").length + 5);
    copy.textContent = "Copy";
    keep.hidden = !name;
    keep.onclick = () => save(name, text);
    find("dialog").showModal();
  });
  model.send("shown");
}

export default { render };
