/** The files in a paste. Office programs put a picture of the copied text beside it, and then the text is meant. */
export function pastedFiles({ types, files }: DataTransfer): File[] {
  return types.includes("text/html") && types.includes("text/plain") ? [] : [...files];
}
