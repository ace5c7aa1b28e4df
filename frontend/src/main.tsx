import "./styles/index.css";
import "./app/theme";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { ArrivalPage } from "./account/ArrivalPage";
import { takeArrival } from "./account/providers";
import { cache } from "./api/cache";
import { App } from "./app/App";
import { leaveClosedView } from "./ui/backCloses";
import { ignoreDoublePresses } from "./ui/doublePress";
import { keepFocusInPlace } from "./ui/keepFocus";

const root = document.getElementById("root");
if (!root) throw new Error("index.html has no #root");

ignoreDoublePresses();
keepFocusInPlace();
leaveClosedView();

const arrival = takeArrival();

createRoot(root).render(
  <StrictMode>
    <QueryClientProvider client={cache}>{arrival ? <ArrivalPage arrival={arrival} /> : <App />}</QueryClientProvider>
  </StrictMode>,
);
