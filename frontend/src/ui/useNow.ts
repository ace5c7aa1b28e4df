import { create } from "zustand";

/** The time, to within 20 seconds. */
export const useNow = create(() => Date.now());
setInterval(() => useNow.setState(Date.now(), true), 20_000);
