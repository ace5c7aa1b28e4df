/** A random id. `crypto.randomUUID` is missing from pages served over plain HTTP, as on a private network. */
export function newClientId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
