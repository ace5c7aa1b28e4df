/** The focused element and its ancestors, innermost first. Once it is removed, the page no longer knows them. */
type Trail = { element: HTMLElement; neighbours: (Element | null)[] }[];

function trailOf(focused: HTMLElement): Trail {
  const trail: Trail = [];
  let element: HTMLElement | null = focused;
  while (element && element !== document.body) {
    const isRow = element.matches("li");
    trail.push({ element, neighbours: isRow ? [element.nextElementSibling, element.previousElementSibling] : [] });
    element = element.parentElement;
  }
  return trail;
}

function canHoldFocus(element: Element): boolean {
  return element.getClientRects().length > 0 && !element.matches(":disabled");
}

function focusOn(element: HTMLElement) {
  if (element.tabIndex < 0 && !element.hasAttribute("tabindex")) {
    element.tabIndex = -1;
    element.addEventListener("blur", () => element.removeAttribute("tabindex"), { once: true });
  }
  element.focus({ preventScroll: true });
}

/**
 * When the focused control is removed, hidden or disabled, the focus goes to what was around it, or to the next row of
 * its list. It never goes to another control, which a second Enter would press.
 */
export function keepFocusInPlace() {
  let onPage: Trail = [];
  let latest: Trail = [];
  let due = false;

  const restore = () => {
    due = false;
    const held = latest[0]?.element;
    const isAdrift = document.activeElement === document.body || document.activeElement === held;
    if (!held || !isAdrift || canHoldFocus(held)) return;

    // A dialog that has closed leaves nothing around it, so the search goes on from what opened it.
    const places = [...latest, ...onPage].flatMap(({ element, neighbours }) => [element, ...neighbours]);
    const place = places.find((element) => element && canHoldFocus(element));
    if (place instanceof HTMLElement) focusOn(place);
  };

  addEventListener("focusin", ({ target }) => {
    if (!(target instanceof HTMLElement)) return;
    latest = trailOf(target);
    if (!target.closest("[data-base-ui-portal]")) onPage = latest;
  });
  // Waiting for the frame lets a component that knows a better place move the focus first.
  new MutationObserver(() => {
    if (!due) requestAnimationFrame(restore);
    due = true;
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["disabled", "hidden", "open"] });
}
