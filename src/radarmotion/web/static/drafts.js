// Edits that are not saved yet. They outlive a reload and a visit to another take, but not the tab.

let prefix = "";

/** The same address may serve another folder later, whose takes may have the same names. */
export const useFolder = (id) => (prefix = `${id}/`);

export const draftOf = (path) => JSON.parse(sessionStorage.getItem(prefix + path));
export const draftPaths = () =>
  Object.keys(sessionStorage).filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));

/** Keep a take's draft, or with null forget it. */
export function keepDraft(path, draft) {
  if (draft) sessionStorage.setItem(prefix + path, JSON.stringify(draft));
  else sessionStorage.removeItem(prefix + path);
}

addEventListener("beforeunload", (leaving) => draftPaths().length && leaving.preventDefault());
