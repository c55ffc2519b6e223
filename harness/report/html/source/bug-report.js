// A finding's bug report, to copy. Each is for one device, since the others may be other vendors'.

import { command, h } from "./dom.js";
import { data } from "./model.js";

export function bugReport(index, on) {
  const reports = data.bugReports[index];
  if (!reports) return null;
  const text = h("div");
  function show(name) {
    const leftOut = "It was left out to fit this page. A run of this device alone has room for it.";
    text.replaceChildren(Object.hasOwn(reports, name) ? command(reports[name]) : h("p.muted", leftOut));
  }
  const options = on.map(({ name }) => h("option", { value: name }, name));
  const menu = h("select", { onchange: () => show(menu.value) }, options);
  return h(
    "details.bug-report",
    { ontoggle: () => show(menu.value) },
    h("summary", "Bug report for the vendor"),
    h(
      "p.muted",
      on.length > 1
        ? h("label", "Of all this finding's results on ", menu)
        : `Of all this finding's results on ${on[0].name}.`,
    ),
    text,
  );
}
