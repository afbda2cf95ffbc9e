function render({ model, el }) {
  el.classList.add("vl-rows");
  el.tabIndex = 0;
  const rows = () => [...el.querySelectorAll("tbody tr")];
  const mark = () => rows().forEach((row, i) => row.classList.toggle("picked", i === model.get("value")));
  function draw() {
    el.innerHTML = model.get("html");
    mark();
  }
  function pick(index) {
    if (!rows()[index]) return;
    rows()[index].scrollIntoView({ block: "nearest" });
    model.send({ row: index });
  }
  el.onclick = (event) => pick(rows().indexOf(event.target.closest("tr")));
  el.onkeydown = (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    event.stopPropagation();
    pick(model.get("value") + step);
  };
  // A long table is laid out after the next frame, so that it does not hold up a page's main result.
  model.on("change:html", () => requestAnimationFrame(() => setTimeout(draw)));
  model.on("change:value", mark);
  draw();
}

export default { render };
