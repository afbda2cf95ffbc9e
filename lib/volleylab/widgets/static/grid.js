const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const make = (name, textContent = "") => Object.assign(document.createElement(name), { textContent });

// A span for each text. Those that are right already stay, which spares the browser their layout.
function write(parent, texts) {
  if (parent.children.length !== texts.length) parent.replaceChildren(...texts.map(() => make("span")));
  const spans = [...parent.children];
  spans.forEach((span, i) => span.textContent === texts[i] || (span.textContent = texts[i]));
  return spans;
}

function render({ model, el }) {
  el.classList.add("vl-grid");
  el.innerHTML = `<div class="y"></div><div class="rows"></div>
    <div class="cells" role="application"><canvas></canvas><div class="texts"></div><div class="marks"></div></div>
    <div class="columns"></div><div class="foot"><span class="x"></span><span class="scale"></span></div>`;
  const part = (name) => el.querySelector(`.${name}`);
  const cells = part("cells"), canvas = el.querySelector("canvas");
  let height = 0, width = 0, cursor = [0, 0];

  function draw() {
    const { shape, colours, texts = [], scale, label, x, y, ...ticks } = model.get("_picture");
    if (!shape) return;
    [canvas.height, canvas.width] = [height, width] = shape;
    el.style.setProperty("--rows", height);
    el.style.setProperty("--columns", width);
    const rgba = new Uint8ClampedArray(colours.buffer, colours.byteOffset, colours.byteLength);
    canvas.getContext("2d").putImageData(new ImageData(rgba, width, height), 0, 0);
    write(part("texts"), texts).forEach((span, i) => {
      const [r, g, b, a] = rgba.subarray(4 * i, 4 * i + 4);
      span.classList.toggle("dark", a > 0 && 0.3 * r + 0.59 * g + 0.11 * b < 135);
    });
    for (const axis of ["rows", "columns"]) {
      const names = ticks[axis] ?? [], every = Math.ceil(names.length / 14);
      part(axis).style.setProperty("--ticks", names.length / every || 1);
      write(part(axis), names.map((name, i) => (i % every ? "" : `${name}`)));
    }
    part("x").textContent = x;
    part("y").textContent = y;
    const ramp = make("i");
    ramp.style.background = `linear-gradient(90deg, ${scale?.stops})`;
    part("scale").replaceChildren(...(scale ? [scale.low, ramp, scale.high] : []));
    cells.ariaLabel = label;
    mark();
  }

  function mark() {
    const box = (name, [row, column]) => {
      const outline = make(name);
      outline.style.cssText = `top:${(100 * row) / height}%;left:${(100 * column) / width}%`;
      return outline;
    };
    part("marks").replaceChildren(box("u", cursor), ...model.get("value").map((cell) => box("b", cell)));
  }

  function pick(cell) {
    const picked = model.get("value"), others = picked.filter((other) => `${other}` !== `${cell}`);
    const toggled = others.length < picked.length ? others : [...others, cell];
    cursor = cell;
    model.set("value", model.get("pick") === "one" ? [cell] : toggled);
    model.save_changes();
    model.send({ cell });
  }

  const inside = (row, column) =>
    [Math.max(0, Math.min(height - 1, row)), Math.max(0, Math.min(width - 1, column))];
  function under(event) {
    const box = cells.getBoundingClientRect();
    return inside(Math.floor(((event.clientY - box.top) / box.height) * height),
      Math.floor(((event.clientX - box.left) / box.width) * width));
  }

  cells.onpointermove = (event) => {
    const [row, column] = under(event);
    cells.title = model.get("_picture").tips?.[row * width + column] ?? "";
  };
  if (model.get("pick") !== "none") {
    cells.tabIndex = 0;
    cells.onclick = (event) => pick(under(event));
    cells.onkeydown = (event) => {
      const step = STEPS[event.key], single = model.get("pick") === "one";
      if (!step && event.key !== " " && event.key !== "Enter") return;
      event.preventDefault();
      event.stopPropagation();
      if (single) cursor = model.get("value")[0] ?? cursor;
      if (step) cursor = inside(cursor[0] + step[0], cursor[1] + step[1]);
      if (single || !step) pick(cursor);
      mark();
    };
  }
  model.on("change:_picture", draw);
  model.on("change:value", mark);
  draw();
}

export default { render };
