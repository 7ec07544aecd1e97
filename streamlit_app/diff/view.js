// `data.files` holds each file's path and its HTML, which the server has escaped.
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const remarksIn = file => file.querySelectorAll(".remark").length;

function formFor(line, send) {
  const {place} = line.dataset;
  const words = make("textarea", {placeholder: "What should change on this line?", required: true, ariaLabel: place});
  const submit = make("button", {textContent: "Send back", className: "primary"});
  const cancel = make("button", {textContent: "Cancel", type: "button", onclick: () => form.remove()});
  const form = make("form", {className: "note", place});
  form.append(words, submit, cancel);
  // The form stays until its words stand in the diff, so a refusal loses nothing.
  form.onsubmit = event => {
    event.preventDefault();
    if (!submit.disabled) send({place, text: words.value});
    submit.disabled = form.isSent = true;
  };
  words.oninput = () => (submit.disabled = form.isSent = false);
  words.onkeydown = event => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  return form;
}

// A file that is drawn again keeps its fold and what is being typed in it.
function redrawn(old, path, html) {
  if (old?.html === html) return old;
  const file = Object.assign(make("div", {innerHTML: html}).firstChild, {path, html});
  if (!old) return file;
  file.open = old.open;
  const wasTaken = remarksIn(file) > remarksIn(old);
  for (const form of old.querySelectorAll("form")) {
    const line = [...file.querySelectorAll(".line")].find(line => line.dataset.place === form.place);
    if (!(form.isSent && wasTaken)) line?.after(form);
  }
  return file;
}

export default function ({data, parentElement, setTriggerValue}) {
  const diff = parentElement.querySelector(".diff") ?? parentElement.appendChild(make("div", {className: "diff"}));
  const old = new Map([...diff.children].map(file => [file.path, file]));
  const files = data.files.map(([path, html]) => redrawn(old.get(path), path, html));
  for (const file of old.values()) if (!files.includes(file)) file.remove();
  files.forEach((file, place) => diff.children[place] === file || diff.insertBefore(file, diff.children[place]));
  diff.classList.toggle("can-revise", data.canRevise);
  for (const submit of diff.querySelectorAll("form .primary")) submit.disabled = !data.canRevise;

  diff.onclick = ({target}) => {
    const file = target.closest("details"), line = target.closest(".line");
    const opensEmptyFold = target.closest("summary") && !file.open && file.querySelector(".more-lines:only-child");
    if (opensEmptyFold || target.closest(".more-lines")) setTriggerValue("more", file.path);
    if (!(data.canRevise && line?.dataset.place && getSelection().isCollapsed)) return;
    if (line.nextSibling?.tagName !== "FORM") line.after(formFor(line, sent => setTriggerValue("revision", sent)));
    line.nextSibling.firstChild.focus();
  };
}
