"use strict";
// Adds search and filters to the longer tables. The page is complete without it.
const FEWEST_ROWS = 6;
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const resets = [];

function addFilters(table) {
  const rows = [...table.querySelectorAll("tbody tr:not(.head)")].map((element) => {
    const head = element.parentElement.querySelector(".head");
    const text = `${head?.textContent ?? ""} ${element.textContent}`.toLowerCase();
    return { element, text, tags: JSON.parse(element.dataset.tags ?? "{}") };
  });
  if (rows.length < FEWEST_ROWS) return;
  const title = table.getAttribute("aria-label");
  const search = make("input", { type: "search", placeholder: "Search", ariaLabel: `Search: ${title}` });
  const selects = Object.keys(rows[0].tags).map((name) => {
    const values = [...new Set(rows.map((row) => row.tags[name]))].sort();
    const select = make("select", { name, ariaLabel: `${title}: filter by ${name}` });
    select.append(new Option(`${name}: any`, ""), ...values.map((value) => new Option(value, value)));
    return select;
  });
  const count = make("output");
  const bar = make("div", { className: "filters" });
  bar.append(search, ...selects.filter((select) => select.length > 2), count);
  table.before(bar);

  function apply() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = selects.filter((select) => select.value);
    const filtering = words.length + chosen.length > 0;
    for (const { element, text, tags } of rows) {
      const fits = words.every((word) => text.includes(word));
      element.hidden = !(fits && chosen.every((select) => tags[select.name] === select.value));
    }
    for (const group of table.tBodies) {
      group.hidden = filtering && !group.querySelector("tr:not(.head, [hidden])");
    }
    const shown = rows.filter((row) => !row.element.hidden).length;
    count.value = filtering ? `${shown} of ${rows.length} rows` : "";
  }
  bar.addEventListener("input", apply);
  resets.push((target) => {
    if (target && !table.contains(target)) return;
    for (const control of [search, ...selects]) control.value = "";
    apply();
  });
}

// A link must not lead to a row that a filter hides, or to a finding that is folded.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  resets.forEach((reset) => reset(target));
  if (target.matches("details")) target.open = true;
}

document.querySelectorAll("table.list").forEach(addFilters);
addEventListener("click", (event) => reveal(event.target.closest("a")?.hash ?? ""));
addEventListener("beforeprint", () => {
  resets.forEach((reset) => reset());
  document.querySelectorAll("details").forEach((details) => (details.open = true));
});
reveal(location.hash);
