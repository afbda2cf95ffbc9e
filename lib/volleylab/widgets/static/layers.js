const COLUMNS = ["features", "kernel", "stride", "padding", "groups"], WIDTH = 6, TYPING_MS = 400;

// Each line of plain numbers written anew. Any other stays as it was typed, for Python to name.
const rewrite = (text, write) => text.split("\n").map((line) =>
  /^[\s\d,()[\]]+$/.test(line) ? write(line.match(/\d+/g) ?? []) : line).join("\n");
const aligned = (text) => rewrite(text, (words) => words.map((word) => word.padEnd(WIDTH - 1)).join(" ").trimEnd());
const plain = (text) => rewrite(text, (words) => words.join(", ")).replace(/\n\s*(?=\n)/g, "").trim();

function render({ model, el }) {
  el.classList.add("vl-layers");
  el.innerHTML = `<div>${COLUMNS.map((name) => `<span><small>${name}</small></span>`).join("")}</div><pre aria-hidden="true"></pre>
    <textarea wrap="off" spellcheck="false" aria-label="Layers, one on each line: ${COLUMNS.join(", ")}"></textarea>`;
  const [, numbers, area] = el.children;
  let timer;

  function number() {
    const lines = area.value.split("\n");
    let layer = 0;
    numbers.textContent = lines.map((line) => (line.trim() ? layer++ : "")).join("\n");
    area.rows = lines.length + 1;
  }
  function draw() {
    const typing = document.activeElement === area && (timer || plain(area.value) === plain(model.get("value")));
    if (!typing) area.value = aligned(model.get("value"));
    number();
  }
  function send() {
    timer = clearTimeout(timer);
    if (plain(area.value) === plain(model.get("value"))) return;
    model.set("value", plain(area.value));
    model.save_changes();
  }
  area.oninput = () => {
    number();
    clearTimeout(timer);
    timer = setTimeout(send, TYPING_MS);
  };
  area.onblur = () => (send(), draw());
  model.on("change:value", draw);
  draw();
}

export default { render };
