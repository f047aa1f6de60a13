/** Open the collapsed section that `hash` names, and scroll to it. */
function openSection(hash) {
  const section = document.getElementById(hash.slice(1));
  if (!(section instanceof HTMLDetailsElement)) return;
  section.open = true;
  section.scrollIntoView();
}

document.addEventListener("DOMContentLoaded", () => openSection(location.hash));
window.addEventListener("hashchange", () => openSection(location.hash));
// A link to the current fragment fires no `hashchange`.
document.addEventListener("click", (event) => openSection(event.target.closest("a[href^='#']")?.hash ?? ""));
