// Building the document. A string only ever becomes a text node or an attribute's value, never markup.

export const byId = (id) => document.getElementById(id);

/** Returns a new element. Its name may end in classes, as in "p.note". Children that are false or absent are left out. */
export function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...present(children));
  return made;
}

const present = (children) => children.flat().filter((child) => child || child === 0);

export function withAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    target.setAttribute(name, value);
  }
  return target;
}

export function button(name, text, onClick) {
  const made = withAttributes(element(name, text), { type: "button" });
  made.addEventListener("click", onClick);
  return made;
}

export function show(id, ...children) {
  byId(id).replaceChildren(...present(children));
}

/** Is show, but keeps what is there if it looks the same, so that a refresh disturbs no focus, selection or screen reader. */
export function update(id, ...children) {
  const target = byId(id);
  const next = present(children);
  const same = next.length === target.childNodes.length && next.every((child, i) => child.isEqualNode(target.childNodes[i]));
  if (!same) {
    target.replaceChildren(...next);
  }
}

/** Shows a message in a notice, or hides the notice if there is none. */
export function notify(id, message) {
  update(id, message && element("span", message));
  byId(id).hidden = !message;
}

/** Returns a table whose first column names its rows. Its kind gives its classes. The keyboard can scroll it. */
export function table(label, kind, header, rows, total) {
  const heading = (scope, content) => withAttributes(element("th", content), { scope });
  const cell = (content, i) => withAttributes(element("td", content), { "data-column": header[i + 1] }); // for narrow screens
  const line = ([name, ...cells]) => element("tr", heading("row", name), cells.map(cell));
  const whole = element(
    `table.${kind}`,
    element("thead", element("tr", header.map((name) => heading("col", name)))),
    element("tbody", rows.map(line)),
    total && element("tfoot", line(total)),
  );
  return withAttributes(element("div.scroll", whole), { role: "region", "aria-label": label, tabindex: 0 });
}
