function render({ model, el }) {
  const link = el.appendChild(Object.assign(document.createElement("a"), { target: "_blank" }));
  function draw() {
    [link.href, link.textContent] = model.get("value");
    if (model.get("value").length) sessionStorage["volleylab:chip"] = link.search;
  }
  model.on("change:value", draw);
  draw();
}

export default { render };
