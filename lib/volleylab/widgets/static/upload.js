// Files go in pieces, each when the kernel asks for it: Jupyter drops a message of over 10 MiB.
function render({ model, el }) {
  el.innerHTML = `<button class="jupyter-button"></button><input type="file" hidden>`;
  const [button, input] = el.children;
  let files = [];
  button.textContent = input.ariaLabel = model.get("label");
  input.multiple = model.get("multiple");
  button.onclick = () => input.click();
  input.onchange = () => {
    files = [...input.files];
    if (files.length) model.send({ files: files.map(({ name, size }) => [name, size]) });
    input.value = "";
  };
  model.on("msg:custom", async ({ ticket, index, start, stop, progress }) => {
    button.textContent = progress ?? model.get("label");
    if (!progress) files = [];
    if (!files[index]) return;
    model.send({ ticket }, undefined, [await files[index].slice(start, stop).arrayBuffer()]);
  });
}

export default { render };
