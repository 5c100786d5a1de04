// The filter box. It, and whatever else a reader has chosen, is kept in the address, so a view can be linked
// to.

function chosen(key) {
  return new URLSearchParams(location.hash.slice(1)).get(key) ?? "";
}

function addressWith(changes) {
  const all = new URLSearchParams(location.hash.slice(1));
  for (const [key, value] of Object.entries(changes)) {
    if (value) all.set(key, value);
    else all.delete(key);
  }
  return `#${all}`;
}

const choiceListeners = [];
let announced = location.hash;

function onChoice(listener) {
  choiceListeners.push(listener);
  listener();
}

function announceChoice() {
  if (announced === location.hash) return;
  announced = location.hash;
  choiceListeners.forEach((listener) => listener());
}

addEventListener("hashchange", announceChoice);

function choose(changes) {
  // A whole address, since in an <iframe srcdoc> a bare fragment would lead to the parent's page.
  location.replace(location.href.split("#")[0] + addressWith(changes));
  announceChoice();
}

// Every word must be in the text, in any case. A * stands for anything, and a word after - must be absent.
function filterOf(query) {
  const tests = query
    .toLowerCase()
    .split(/\s+/)
    .filter((word) => word && word !== "-")
    .map((word) => {
      const wanted = word[0] !== "-";
      const parts = word.slice(wanted ? 0 : 1).split("*");
      return (text) => {
        let from = 0;
        for (const part of parts) {
          const at = text.indexOf(part, from);
          if (at < 0) return !wanted;
          from = at + part.length;
        }
        return wanted;
      };
    });
  return (...texts) => {
    const text = tests.length && texts.flat().join(" ").toLowerCase();
    return tests.every((test) => test(text));
  };
}

function filterBox(placeholder) {
  const box = html("input.filter", {
    type: "search",
    placeholder,
    "aria-label": "Filter",
    title: "Every word must match. * stands for anything, and -word leaves out. Press / to come here.",
    spellcheck: "false",
    oninput: () => choose({ filter: box.value }),
  });
  onChoice(() => {
    if (box.value !== chosen("filter")) box.value = chosen("filter");
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === box) return;
    event.preventDefault();
    box.focus();
  });
  return box;
}

function nothing(text) {
  return html("p.empty", text);
}
