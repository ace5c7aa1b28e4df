import { create } from "zustand";
import { storage } from "./storage";

export const THEMES = ["system", "light", "dark"] as const;
type Choice = (typeof THEMES)[number];

const systemDark = matchMedia("(prefers-color-scheme: dark)");

function apply(choice: Choice) {
  const shown = choice === "system" ? (systemDark.matches ? "dark" : "light") : choice;
  document.documentElement.dataset.theme = shown;
  return { choice, shown };
}

export const useTheme = create(() => apply(THEMES.find((theme) => theme === storage.get("theme")) ?? "system"));

export function chooseTheme(choice: Choice) {
  storage.set("theme", choice);
  useTheme.setState(apply(choice));
}

systemDark.addEventListener("change", () => useTheme.setState(apply(useTheme.getState().choice)));
