// The demo's upload button. See `Upload` in svhn_utils/reporting/demo.py.
const PIECE = 4e6, MOST_BYTES = 200e6, MOST_FILES = 24;

function render({ model, el }) {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true, accept: "TYPES", hidden: true });
  const button = Object.assign(document.createElement("button"), { className: "jupyter-button", textContent: "Upload photos" });
  const note = document.createElement("span");
  button.onclick = () => input.click();
  input.onchange = async () => {
    const files = [...input.files], large = files.find((file) => file.size > MOST_BYTES);
    input.value = "";  // or choosing the same file again would be no change
    note.textContent = large ? ` ${large.name} is over the limit of ${MOST_BYTES / 1e6} MB.`
      : files.length > MOST_FILES ? ` Choose at most ${MOST_FILES} photos.` : "";
    if (note.textContent) return;
    button.disabled = true;  // or the pieces of two uploads could mix
    try {
      const contents = await Promise.all(files.map((file) => file.arrayBuffer()));
      files.forEach((file, index) => {
        for (let start = 0; start < file.size; start += PIECE) {
          model.send({}, undefined, [contents[index].slice(start, start + PIECE)]);
        }
        model.send({ name: file.name, last: index === files.length - 1 });
      });
    } catch (error) {
      note.textContent = ` Not uploaded: ${error.message}`;
    }
    button.disabled = false;
  };
  el.append(button, input, note);
}

export default { render };
