/** On a touch screen, focus would raise the keyboard over the page, and there is no Shift+Enter for a new line. */
export const hasKeyboard = !matchMedia("(pointer: coarse)").matches;
