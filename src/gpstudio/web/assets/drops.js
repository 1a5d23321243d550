// The uploader takes one of several files and cannot send a folder, both in silence, and a browser
// leaves the page for a file that is dropped elsewhere. Such drops are stopped and explained.
addEventListener("dragover", event => {
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
});
addEventListener("drop", event => {
  const files = [...event.dataTransfer.items].filter(item => item.kind === "file");
  const zone = event.target.closest(".drop");
  const folder = files.some(file => file.webkitGetAsEntry()?.isDirectory);
  if (!files.length || (zone && files.length === 1 && !folder)) return;
  event.preventDefault();
  event.stopPropagation();
  if (!zone) return emitEvent("stray-drop");
  event.target.dispatchEvent(new DragEvent("dragleave", { bubbles: true }));
  zone.dispatchEvent(new CustomEvent(folder ? "folder" : "several"));
}, true);
