// Where the reader was in each scrolling element, for each visit to a page. The browser keeps that only for the whole
// document, which never scrolls here.

import { useLocationProperty } from "wouter/use-browser-location";
import { newClientId } from "../api/clientId";
import { tabStorage } from "./storage";

const STORED = "scroll-places";
const MOST_PLACES = 200;

export interface ScrollPlace {
  top: number;
  /** The first row in view, by its `data-seq`, in a list that may have changed above it by the next time. */
  row?: { seq: number; offset: number };
}

type Places = [key: string, place: ScrollPlace][];

function places(): Places {
  try {
    return JSON.parse(tabStorage.get(STORED) ?? "[]") as Places;
  } catch {
    return [];
  }
}

let visit = { id: "", path: "" };

/** Marks the history's present entry. Entries that differ only in a filter, a tab or a dialog are one visit. */
function followHistory() {
  const state = history.state as { visit?: typeof visit } | null;
  const path = location.pathname;
  if (state?.visit?.path === path) {
    visit = state.visit;
    return;
  }
  if (visit.path !== path) visit = { id: newClientId(), path };
  history.replaceState({ ...state, visit }, "");
}

// wouter announces each change that it makes by an event of that name.
for (const type of ["popstate", "pushState", "replaceState"]) addEventListener(type, followHistory);
followHistory();

export const useVisitId = () => useLocationProperty(() => visit.id);

/** The key of the element called `name`, on this visit. */
export function placeKey(name: string): string {
  return `${visit.id}:${name}`;
}

export function keptPlace(key: string): ScrollPlace | undefined {
  return places().find(([other]) => other === key)?.[1];
}

export function keepPlace(key: string, place: ScrollPlace | undefined) {
  const kept = places().filter(([other]) => other !== key);
  if (place) kept.push([key, place]);
  tabStorage.set(STORED, JSON.stringify(kept.slice(-MOST_PLACES)));
}
