// Making elements. Strings only ever become text nodes or attribute values, so no name is read as mark-up.

const DATA = JSON.parse(document.getElementById("data").textContent);

// Children may be nested in arrays; null, undefined and false are left out.
function put(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) node.append(child);
  }
  return node;
}

// `selector` is "tag.class.class". A plain object before the children holds attributes, and listeners as
// `onclick`.
function build(create, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const node = create(tag);
  if (classes.length) node.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  return put(node, children);
}

function html(selector, ...children) {
  return build((tag) => document.createElement(tag), selector, children);
}

function svg(selector, ...children) {
  return build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, children);
}

function showPage(...children) {
  put(document.getElementById("page"), children);
}

function section(title, ...children) {
  return html("section", html("h2", title), children);
}

function badge(tone, text) {
  return html(`span.badge.${tone}`, text);
}

// A title that starts with ">" is that of a column of numbers.
function tableHead(titles) {
  const cell = (title) => (title[0] === ">" ? html("th.number", title.slice(1)) : html("th", title));
  return html(
    "thead",
    html(
      "tr",
      titles.map((title) => (typeof title === "string" ? cell(title) : title)),
    ),
  );
}

function table(titles, rows) {
  return html("div.scroll", html("table", tableHead(titles), html("tbody", rows)));
}

// A <details> whose content is made when it is first opened.
function disclosure(selector, summary, makeContent, open = false) {
  const node = html(selector, summary);
  const complete = () => {
    if (node.open && node.children.length === 1) node.append(html("div.content", makeContent()));
  };
  node.open = open;
  node.addEventListener("toggle", complete);
  complete();
  return node;
}

// Fills `parent` a batch at a time, so that a long list costs no more than a short one. Returns the buttons
// for more.
function paged(parent, items, render) {
  const BATCH = 100;
  const controls = html("p.more");
  let shown = 0;
  const extend = (count) => {
    for (const item of items.slice(shown, shown + count)) parent.append(render(item));
    shown = Math.min(items.length, shown + count);
    const left = items.length - shown;
    put(
      controls,
      left > 0 && [
        `Showing ${number(shown)} of ${number(items.length)}`,
        left > BATCH && html("button", { onclick: () => extend(BATCH) }, `Show ${BATCH} more`),
        html("button", { onclick: () => extend(left) }, "Show all"),
      ],
    );
  };
  extend(BATCH);
  return controls;
}

function pagedTable(titles, items, render) {
  const node = table(titles, []);
  return [node, paged(node.querySelector("tbody"), items, render)];
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function distinct(items) {
  return [...new Set(items)];
}
