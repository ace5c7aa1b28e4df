const DOUBLE_TAP_MS = 500;
/** How far the second press may stray from the first, even if that takes it off the control. */
const STRAY_PX = 8;

interface Press {
  time: number;
  x: number;
  y: number;
  /** Where the control was then. By the second press, something else may be there. */
  box: DOMRect;
}

function pressOnControl({ target, timeStamp, clientX, clientY }: MouseEvent): Press | undefined {
  const control = target instanceof Element ? target.closest("button, a[href]") : null;
  return control ? { time: timeStamp, x: clientX, y: clientY, box: control.getBoundingClientRect() } : undefined;
}

function isAt({ x, y, box }: Press, { clientX, clientY }: MouseEvent): boolean {
  const inBox = clientX >= box.left && clientX <= box.right && clientY >= box.top && clientY <= box.bottom;
  return inBox || Math.hypot(clientX - x, clientY - y) <= STRAY_PX;
}

/** Drops the second half of a double click or tap on a button or link, whatever has come to lie under it. */
export function ignoreDoublePresses() {
  let first: Press | undefined;
  let device = "mouse";
  let repeated = false;

  const noteDevice = ({ pointerType }: PointerEvent) => {
    if (pointerType !== device) first = undefined;
    device = pointerType;
  };
  const drop = (event: MouseEvent) => {
    // A click from the keyboard or from script has no count.
    if (!repeated || event.detail === 0) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  const judge = (event: MouseEvent) => {
    // The system counts a mouse's clicks at the speed that its user chose. Not every browser counts taps.
    const soonAfter = ({ time }: Press) =>
      device === "mouse" ? event.detail > 1 : event.timeStamp - time < DOUBLE_TAP_MS;
    repeated = first !== undefined && soonAfter(first) && isAt(first, event);
    if (!repeated) first = pressOnControl(event);
    drop(event);
  };

  addEventListener("pointerdown", noteDevice, true);
  addEventListener("mousedown", judge, true);
  addEventListener("mouseup", drop, true);
  addEventListener("click", drop, true);
}
