"use strict";
(() => {
  const form = document.getElementById("controls"), list = document.getElementById("list");
  if (!form) return;
  form.hidden = false;
  document.body.classList.add("scripted");
  const fields = form.elements, filters = ["team", "rule", "account", "outcome"];
  // The page has them dearest first, and each sort keeps that order among equals.
  const findings = [...list.children];
  const texts = new Map();
  const textOf = finding => {
    if (!texts.has(finding)) texts.set(finding, finding.textContent.toLowerCase());
    return texts.get(finding);
  };

  function filter() {
    const words = fields.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = filters.map(name => [name, fields[name].value]).filter(([, value]) => value);
    let count = 0, cost = 0;
    for (const finding of findings) {
      const fits = chosen.every(([name, value]) => finding.dataset[name] === value) && words.every(word => textOf(finding).includes(word));
      if (finding.hidden === fits) finding.hidden = !fits;
      if (fits) count++, cost += Number(finding.dataset.cost);
    }
    // This line is printed too, so that a filtered copy does not pass for the whole.
    const limits = [...chosen.map(([name]) => fields[name].selectedOptions[0].text), ...words];
    document.getElementById("shown").textContent = `${count} of ${findings.length} findings` + (limits.length ? ` (${limits.join(", ")})` : "") +
      (cost ? `, $${cost.toFixed(2)} a month.` : ".");
  }

  function sort() {
    const by = fields.sort.value, collator = new Intl.Collator(undefined, {numeric: true});
    const keyed = findings.map(finding => [finding.dataset[by], finding]);
    if (by !== "cost") keyed.sort(([a], [b]) => collator.compare(a, b));
    list.replaceChildren();
    for (const [, finding] of keyed) list.append(finding);
  }

  async function copy(button) {
    const code = button.previousElementSibling;
    getSelection().selectAllChildren(code);
    // A viewer that keeps the clipboard from the page still leaves the command selected.
    button.textContent = await navigator.clipboard?.writeText(code.textContent).then(() => "Copied", () => "") || "Selected";
    setTimeout(() => { button.textContent = "Copy"; }, 2000);
  }

  form.addEventListener("submit", event => event.preventDefault());
  form.addEventListener("input", event => event.target === fields.sort ? sort() : filter());
  list.addEventListener("click", event => { if (event.target.matches("button")) copy(event.target); });
  for (const row of document.querySelectorAll("tr[data-filter]")) {
    const field = fields[row.dataset.filter];
    if (![...field.options].some(option => option.value === row.dataset.value)) continue;
    row.classList.add("picks");
    row.addEventListener("click", () => {
      field.value = row.dataset.value;
      filter();
      form.scrollIntoView();
    });
  }
  addEventListener("beforeprint", () => list.querySelectorAll("details").forEach(details => { details.open = true; }));
})();
