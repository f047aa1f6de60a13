// The three tasks share one document, so that switching between them interrupts and discards nothing.
import { TaskPanel } from "./task-panel.js";

const panels = [...document.querySelectorAll("nav a")].map(link => new TaskPanel(link));
const structureDialog = document.getElementById("enlarged-structure");

function showLocation() {
  for (const panel of panels) panel.setActive(panel.path === location.pathname);
  const activePanel = panels.find(panel => panel.path === location.pathname);
  activePanel.openQuery(location.search);
  document.title = `${activePanel.link.textContent} · CCSBench`;
}

document.addEventListener("click", event => {
  const link = event.target.closest("a[data-task]");
  const image = event.target.closest(".enlarge")?.querySelector("img");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    if (link.href !== location.href) history.pushState(null, "", link.href);
    showLocation();
    scrollTo(0, 0);
  } else if (image) {
    Object.assign(structureDialog.querySelector("img"), { src: image.src, alt: image.alt });
    structureDialog.showModal();
  } else if (event.target === structureDialog) {
    structureDialog.close();
  }
});
addEventListener("popstate", showLocation);

for (const panel of panels) panel.restoreState(panel.path === location.pathname ? location.search : null);
showLocation();
