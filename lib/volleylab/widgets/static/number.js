// "0,05" is a decimal, but "1,000" might be either, so it stays text and is refused.
function parse(text) {
  if (!text) return null;
  const number = /^[1-9]\d{0,2},\d{3}$/.test(text) ? NaN : Number(text.replace(",", "."));
  return Number.isFinite(number) ? number : text;
}

function render({ model, el }) {
  el.classList.add("vl-number");
  el.innerHTML = `<span></span><button>auto</button><input type="text" inputmode="decimal"><input type="range">`;
  const [label, auto, box, slider] = el.children;
  let held = false, typing = false;

  function fill() {
    slider.style.setProperty("--share", `${(100 * (slider.value - slider.min)) / (slider.max - slider.min || 1)}%`);
    box.style.setProperty("--letters", (box.value || box.placeholder).length);
  }
  function draw() {
    const value = model.get("value"), at = typeof value === "number" ? value : parseFloat(model.get("placeholder"));
    label.textContent = box.ariaLabel = slider.ariaLabel = model.get("description");
    box.placeholder = model.get("placeholder");
    box.disabled = slider.disabled = model.get("disabled");
    auto.hidden = !model.get("optional") || value === null;
    slider.hidden = !model.get("step");
    if (held) return;
    if (!typing) box.value = value ?? "";
    // The slider stretches to reach a value beyond its usual range.
    const [low, high] = [model.get("min"), model.get("max")], place = Number.isNaN(at) ? low : at;
    Object.assign(slider, { min: Math.min(low, place), max: Math.max(high, place), step: model.get("step"), value: place });
    fill();
  }
  function move(value) {
    typing = false;
    model.set("value", value);
    model.save_changes();
    draw();
  }

  box.oninput = () => ((typing = true), fill());
  box.onchange = () => move(parse(box.value.trim()));
  box.onkeydown = ({ key }) => void (key === "Enter" && box.onchange()); // In JupyterLab, Enter alone is no change.
  box.onblur = () => ((typing = false), draw());
  auto.onclick = () => move(null);
  slider.onpointerdown = () => (held = true);
  slider.onpointerup = slider.onpointercancel = slider.onblur = () => setTimeout(() => ((held = false), draw()));
  slider.oninput = () => {
    box.value = slider.value;
    fill();
    if (model.get("continuous_update")) move(slider.valueAsNumber);
  };
  slider.onchange = () => move(slider.valueAsNumber);
  model.on("change", draw);
  draw();
}

export default { render };
