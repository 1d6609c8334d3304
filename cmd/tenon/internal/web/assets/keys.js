// @ts-check
// A key presses the element whose data-key it is; j and k move along the elements marked data-stop.

export function listenForKeys() {
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (key === "Enter" && event.repeat) return event.preventDefault(); // a held key must not confirm anything
    if (target instanceof HTMLTextAreaElement && key === "Enter" && (event.ctrlKey || event.metaKey)) {
      return target.form?.requestSubmit();
    }
    if (target instanceof HTMLInputElement && key === "Escape") return target.blur();
    const typing = target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement;
    if (typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (key === "j" || key === "k") return move(key === "j" ? 1 : -1);
    const element = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (!(element instanceof HTMLElement)) return;
    event.preventDefault();
    element.focus();
    element.click();
  });
}

/** @param {1 | -1} by */
function move(by) {
  const stops = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-stop]")]);
  let at = stops.findIndex((stop) => stop.contains(document.activeElement));
  if (at < 0) at = stops.findIndex((stop) => stop.hasAttribute("aria-current"));
  const next = stops[Math.max(0, Math.min(stops.length - 1, at + by))];
  next?.focus({ preventScroll: true });
  const file = next?.closest(".file");
  (file ?? next)?.scrollIntoView({ block: file ? "start" : "nearest" });
}
