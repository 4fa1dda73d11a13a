// Zooming widens the sheet inside its window, and dragging scrolls the window.
const MAX_WIDTH = 12000;
const view = document.querySelector(".map .window");
const sheet = view?.firstElementChild;

function zoom(factor, x = view.clientWidth / 2, y = view.clientHeight / 2) {
  const [before, left, top] = [sheet.clientWidth, view.scrollLeft, view.scrollTop];
  sheet.style.width = `max(100%, ${Math.min(before * factor, MAX_WIDTH)}px)`;
  const grown = sheet.clientWidth / before;
  view.scrollTo((left + x) * grown - x, (top + y) * grown - y);
}

if (view) {
  for (const button of document.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", (event) => {
      event.preventDefault();
      zoom(Number(button.dataset.zoom));
    });
  }
  // A pinch on a touchpad comes as the wheel with Ctrl. The wheel alone scrolls.
  view.addEventListener("wheel", (event) => {
    if (event.ctrlKey) {
      event.preventDefault();
      const corner = view.getBoundingClientRect();
      zoom(Math.exp(-event.deltaY / 200), event.clientX - corner.left, event.clientY - corner.top);
    }
  }, { passive: false });

  let dragged = 0;
  view.addEventListener("pointerdown", () => (dragged = 0));
  view.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse" && event.buttons === 1) {
      view.scrollBy(-event.movementX, -event.movementY);
      dragged += Math.hypot(event.movementX, event.movementY);
    }
  });
  view.addEventListener("dragstart", (event) => event.preventDefault());
  view.addEventListener("click", (event) => dragged > 4 && event.preventDefault());
}
