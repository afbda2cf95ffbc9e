const SIZE = 100, ZOOM = 4;

function render({ model, el }) {
  el.classList.add("vl-pad");
  el.innerHTML = `<canvas width="${SIZE * ZOOM}" height="${SIZE * ZOOM}" role="img" aria-label="Drawing pad"></canvas>`;
  const canvas = el.firstChild, pen = canvas.getContext("2d");
  let strokes, drawing = false;
  pen.scale(ZOOM, ZOOM);
  Object.assign(pen, { lineWidth: 7, lineCap: "round", lineJoin: "round", strokeStyle: "#1c2733" });

  function paint() {
    pen.clearRect(0, 0, SIZE, SIZE);
    pen.beginPath();
    for (const stroke of strokes) {
      pen.moveTo(stroke[0], stroke[1] + 0.01);
      for (let i = 0; i < stroke.length; i += 2) pen.lineTo(stroke[i], stroke[i + 1]);
    }
    pen.stroke();
  }
  function follow() {
    if (drawing) return;
    strokes = structuredClone(model.get("value"));
    paint();
  }
  function extend(event) {
    const box = canvas.getBoundingClientRect(), stroke = strokes.at(-1);
    const [x, y] = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height]
      .map((share) => Math.round(SIZE * Math.max(0, Math.min(1, share))));
    if (Math.hypot(x - stroke.at(-2), y - stroke.at(-1)) < 2) return;
    stroke.push(x, y);
    paint();
    model.set("value", structuredClone(strokes));
    model.save_changes();
  }
  canvas.onpointerdown = (event) => {
    if (!event.isPrimary) return;
    canvas.setPointerCapture(event.pointerId);
    // A stroke replaces the page's own example, and adds to any drawing of the user's.
    strokes = [...(`${strokes}` === `${model.get("example")}` ? [] : strokes), []];
    drawing = true;
    extend(event);
  };
  canvas.onpointermove = (event) => drawing && event.isPrimary && extend(event);
  canvas.onpointerup = canvas.onpointercancel = () => (drawing = false);
  model.on("change:value", follow);
  follow();
}

export default { render };
