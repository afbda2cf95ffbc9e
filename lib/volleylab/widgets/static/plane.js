const STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
const bytes = (view) => view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);

function render({ model, el }) {
  el.classList.add("vl-plane");
  el.innerHTML = "<canvas></canvas><canvas></canvas>";
  Object.assign(el, { tabIndex: 0, role: "application" });
  const [ground, dots] = el.children;
  let places = [];

  function draw() {
    const { shape, pixels, colours, wrong, picked, label, ...picture } = model.get("_picture");
    if (!shape) return;
    [ground.height, ground.width] = shape;
    ground.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(bytes(pixels)), shape[1]), 0, 0);
    const numbers = new Float32Array(bytes(picture.places)), pen = dots.getContext("2d");
    places = colours.map((_, i) => [numbers[2 * i], numbers[2 * i + 1]]);
    const side = (dots.width = dots.height = Math.round(el.clientWidth * devicePixelRatio) || 400);
    function circle([x, y], radius, fill, stroke, width) {
      Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width * devicePixelRatio });
      pen.beginPath();
      pen.arc(x * side, y * side, radius * devicePixelRatio, 0, 7);
      pen.fill();
      pen.stroke();
    }
    const size = places.length > 200 ? 2.4 : 4;
    places.forEach((place, i) => wrong.getUint8(i) || circle(place, size, colours[i], "white", 0.6));
    places.forEach((place, i) => wrong.getUint8(i) && circle(place, size + 0.4, colours[i], "#1c2733", size / 2.2));
    if (places[picked]) {
      circle(places[picked], 8, colours[picked], "white", 6);
      circle(places[picked], 8, "transparent", "#1c2733", 2.5);
    }
    el.ariaLabel = label;
    requestAnimationFrame(() => setTimeout(() => model.send({})));
  }

  el.onclick = (event) => {
    const box = el.getBoundingClientRect();
    const x = (event.clientX - box.left) / box.width, y = (event.clientY - box.top) / box.height;
    // On a sheet of images, a dot is in its tile's corner.
    const shift = model.get("_picture").tile * 0.37;
    const distances = places.map((place) => Math.hypot(place[0] + shift - x, place[1] + shift - y));
    model.send({ dot: distances.indexOf(Math.min(...distances)) });
  };
  el.onkeydown = (event) => {
    if (!STEPS[event.key]) return;
    event.preventDefault();
    event.stopPropagation();
    model.send({ dot: ((model.get("_picture").picked ?? -1) + STEPS[event.key] + places.length) % places.length });
  };
  const sizes = new ResizeObserver(draw);
  sizes.observe(el);
  model.on("change:_picture", draw);
  return () => sizes.disconnect();
}

export default { render };
