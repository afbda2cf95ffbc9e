const CONFIG = { displayModeBar: false, showSendToCloud: false, doubleClick: false, showTips: false };

async function loadPlotly(model) {
  const library = await model.widget_manager.get_model(model.get("_library"));
  const url = URL.createObjectURL(new Blob([library.get("source")], { type: "text/javascript" }));
  await new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement("script"), { src: url, onload, onerror })));
  URL.revokeObjectURL(url);
  return globalThis.Plotly;
}

function render({ model, el }) {
  el.classList.add("vl-chart");
  const plot = el.appendChild(document.createElement("div"));
  let waiting = false;
  async function draw() {
    if (waiting) return;
    waiting = true;
    const Plotly = await (globalThis.volleylabPlotly ??= loadPlotly(model));
    await new Promise(requestAnimationFrame);
    waiting = false;
    if (!el.clientWidth) return;
    const { data, layout } = JSON.parse(model.get("_figure"));
    Plotly.react(plot, data, { ...layout, width: el.clientWidth, height: el.clientHeight }, CONFIG);
  }
  const sizes = new ResizeObserver(draw);
  sizes.observe(el);
  model.on("change:_figure", draw);
  return () => sizes.disconnect();
}

export default { render };
