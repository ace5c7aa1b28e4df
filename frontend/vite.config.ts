import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const gateway = process.env.PLANLOOP_URL ?? "http://127.0.0.1:8080";

export default defineConfig({
  plugins: [react()],
  // The Content-Security-Policy allows images from a data: URL, but no font.
  build: { assetsInlineLimit: (file) => file.endsWith(".svg") },
  // The gateway refuses cookie writes from another origin, so the development proxy presents the gateway's own.
  server: { proxy: { "/api": { target: gateway, ws: true, changeOrigin: true, headers: { Origin: gateway } } } },
});
