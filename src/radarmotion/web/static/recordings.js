// The recordings view: going from take to take, asking the model for events, and saving them.

import { attempt } from "./api.js";
import { byId, notify, reporting } from "./dom.js";
import { draftOf, keepDraft, useFolder } from "./drafts.js";
import {
  close, confirmTyping, drawAll, edit, editCommands, editorEvents, ifOpen, open, refresh, show, showControls,
} from "./editor.js";
import { bindKeys } from "./keys.js";
import { dropMark } from "./mark.js";
import { model, suggest } from "./model.js";
import { Take } from "./take.js";
import { Takes } from "./takes.js";

const takes = new Takes(reporting(openTake));

/** `meanwhile` is work for the server that must not hold up the spectrogram. */
async function openTake(path, meanwhile) {
  close(path, "Opening…");
  takes.show(path);
  const found = await attempt("GET", "recording", { path });
  meanwhile?.();
  if (takes.current !== path || open) return;
  if (found.error) return close(path, "It cannot be opened.", [found.error.message]);
  const draft = draftOf(path);
  const take = new Take(found, draft);
  show(take, draft);
  if (take.state === "open" && take.has_seconds && !draft && model.classes.length) await startFromProposal(take);
  if (open === take) await take.inspect();
  if (open === take) refresh();
}

/** It takes longer than the spectrogram, and gives way to whatever the user did meanwhile. */
async function startFromProposal(take) {
  const proposed = take.propose(() => {});
  showControls();
  // A take that does not suit the model can still be labelled by hand.
  const events = await proposed.catch((error) => void (take.proposal = error.message));
  if (open !== take) return;
  if (!events || take.labels.canUndo || take.state !== "open") return showControls();
  take.labels.events = events;
  take.labels.markSaved(take.labels.text);
  take.proposal = "Proposed by the model, not saved yet.";
  drawAll();
}

async function propose() {
  const take = open;
  const proposed = take.propose(() => open === take && confirmTyping());
  showControls();
  const events = await proposed.finally(showControls);
  if (open !== take) return;
  if (events) edit(() => take.labels.replace(events));
  else notify("You edited the events meanwhile, so they stay. Propose again to replace them.", true);
}

/** Whether nothing is left to save. */
async function save(overrides = false) {
  const take = open;
  confirmTyping();
  if (!take.canSave) return true;
  const emptied = take.label && !take.labels.events.length;
  if (emptied && !confirm(`With no events, this take says that “${take.label}” is a kind of rest. Save that?`)) return false;
  try {
    await take.save(overrides);
  } finally {
    if (open !== take && !take.labels.isChanged) keepDraft(take.path, null);
    takes.setState(take.path, take.state);
    refresh();
  }
  suggest(take.path, take.labels.events.map(({ label }) => label));
  notify(`Saved ${take.labels_path}. ${take.warning}`.trim(), Boolean(take.warning));
  return true;
}

/** List the takes, and go on with the one that was open. */
export async function enterRecordings(folder) {
  close("", "Listing the takes…");
  useFolder(folder);
  const path = await takes.load();
  if (path) await openTake(path, () => takes.loadProgress());
  else close("", "No takes here. Make one with `radarmotion record`, or serve another folder.");
}

bindKeys({
  ...editCommands,
  next: () => takes.step(1),
  previous: () => takes.step(-1),
  nextToDo: () => takes.stepToUnlabelled(),
  save: ifOpen(save),
  saveAndNext: ifOpen(async () => (await save()) && takes.step(1)),
});
byId("save").onclick = ifOpen(save);
byId("propose").onclick = ifOpen(propose);
byId("keep-mine").onclick = ifOpen(() => save(true));
byId("load-theirs").onclick = ifOpen(async () => {
  dropMark();
  await open.loadSaved();
  drawAll();
});
editorEvents.addEventListener("change", () => takes.setState(open.path, open.state));
