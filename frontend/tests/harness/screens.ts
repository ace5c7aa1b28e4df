import { test } from "./fixtures";
import { hurryPolls } from "./polls";

const SCREENS = {
  "on a desktop": {},
  "on a phone": { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true, colorScheme: "dark" },
} as const;

/** Declares tests once for a desktop, and once for a 390 px touch screen. */
export function onBothScreens(declare: () => void) {
  for (const [name, options] of Object.entries(SCREENS)) {
    test.describe(name, () => {
      test.use(options);
      test.beforeEach(({ context }) => hurryPolls(context));
      declare();
    });
  }
}
