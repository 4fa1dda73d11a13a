// Fetches this page again and again, and puts in the parts marked data-live that have changed.
const EVERY_MS = 2000;
const PATIENCE_MS = 15000;
const shown = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));

// A box that was ticked and cleared again must not hold its list still.
const edited = new Set();
addEventListener("input", ({ target }) => target.type === "checkbox" || edited.add(target));

function isInUse(part) {
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && part.contains(selection.anchorNode);
  return isSelected || part.querySelector("input:checked") || [...edited].some((field) => part.contains(field));
}

async function update() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const outline = (page) => page.querySelector("main").dataset.view + Boolean(page.getElementById("standing"));
  if (outline(fresh) !== outline(document) && !edited.size && !document.querySelector("[role=alert]")) return location.reload();
  for (const part of fresh.querySelectorAll("[data-live]:not([data-live] *)")) {
    const old = document.getElementById(part.id);
    if (old && shown.get(part.id) !== part.outerHTML && !isInUse(old)) {
      shown.set(part.id, part.outerHTML);
      old.replaceWith(part);
    }
  }
}

async function keepUpdating() {
  if (!document.hidden) {
    const isSilent = await update().then(() => false, () => true);
    document.getElementById("silence")?.toggleAttribute("hidden", !isSilent);
    document.body.classList.toggle("stale", isSilent);
  }
  setTimeout(keepUpdating, EVERY_MS);
}
setTimeout(keepUpdating, EVERY_MS);
