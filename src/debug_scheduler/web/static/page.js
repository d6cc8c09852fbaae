// Live updates and instant forms. Every page works without this file.
"use strict";

const POLL_MS = 1500;
const TYPING_MS = 120;
const SLOW_MS = 5000;
const main = document.querySelector("main");
const statusLine = document.getElementById("status");
const pause = document.getElementById("pause");
let etag;
let isSubmitting = false;
let latest = 0;
let loading = 0;
let typing;

// Changes the page in place, so that focus, scrolling, open details and typed text all stay.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // A slider that is being dragged keeps its range.
  if (old.type === "range" && old === document.activeElement) return;
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const children = [...fresh.childNodes];
  const wanted = new Set(children.map(keyOf));
  for (const child of [...old.childNodes]) {
    if (!wanted.has(keyOf(child))) child.remove();
  }
  let next = old.firstChild;
  for (const child of children) {
    let match = next;
    // Only a node with a key of its own is looked for further on.
    while (match && keyOf(match) !== keyOf(child)) match = isKeyed(child) ? match.nextSibling : null;
    if (!match) {
      old.insertBefore(child, next);
      continue;
    }
    while (next !== match) {
      const passed = next;
      next = next.nextSibling;
      passed.remove();
    }
    morph(match, child);
    next = match.nextSibling;
  }
  while (next) {
    const extra = next;
    next = next.nextSibling;
    extra.remove();
  }
}

function isKeyed(node) {
  return keyOf(node) !== node.nodeName;
}

function keyOf(node) {
  return node.nodeName + (node.getAttribute?.("id") ?? node.getAttribute?.("href") ?? "");
}

async function refresh() {
  const ticket = ++latest;
  loading++;
  const slow = setTimeout(() => ticket === latest && say("Not updating: the server is slow to answer."), SLOW_MS);
  try {
    const response = await fetch(location.origin + location.pathname + location.search, {
      headers: etag ? { "If-None-Match": etag } : {},
    });
    const text = await response.text();
    if (ticket !== latest) return;
    if (response.ok) {
      const page = new DOMParser().parseFromString(text, "text/html");
      etag = response.headers.get("ETag");
      document.title = page.title;
      const focused = document.activeElement;
      const before = focused.getBoundingClientRect();
      morph(main, page.querySelector("main"));
      // What the user is working on stays where it is, whatever has grown above it.
      const isInView = main.contains(focused) && before.bottom > 0 && before.top < innerHeight;
      if (isInView) scrollBy(0, focused.getBoundingClientRect().top - before.top);
    }
    const isFine = response.ok || response.status === 304 || response.status === 503;
    main.classList.toggle("outdated", !isFine);
    if (!isSubmitting) say(isFine ? "" : response.status === 404 ? "This is gone: what you see is as it last was." : response.status === 502 ? "Not updating: the API server does not answer." : `Not updating: error ${response.status}.`);
  } catch {
    main.classList.add("outdated");
    say("Not updating: the server does not answer.");
  } finally {
    clearTimeout(slow);
    loading--;
  }
}

function say(text) {
  if (statusLine.textContent !== text) statusLine.textContent = text;
}

async function poll() {
  pause.hidden = !("live" in main.dataset);
  if (pause.hidden) return;
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  if (!document.hidden && !loading && !isSubmitting && pause.getAttribute("aria-pressed") === "false") await refresh();
  poll();
}

pause.addEventListener("click", () => {
  const wasPaused = pause.getAttribute("aria-pressed") === "true";
  pause.setAttribute("aria-pressed", String(!wasPaused));
  pause.textContent = wasPaused ? "Pause updates" : "Resume updates";
});

document.addEventListener("input", ({ target: { form } }) => {
  if (!form || !("instant" in form.dataset)) return;
  clearTimeout(typing);
  typing = setTimeout(() => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== "")).toString();
    history.replaceState(null, "", location.pathname + (query && `?${query}`));
    refresh();
  }, TYPING_MS);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-instant]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.replaceState(null, "", link.pathname + link.search);
  refresh();
});

// Left and right go through the tiles in order. Up and down go to the nearest tile of the next row.
function tileAfter(tile, key) {
  const tiles = [...tile.closest(".map").querySelectorAll(".tile")];
  const place = tiles.indexOf(tile);
  const inOrder = { ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: tiles.length - 1 };
  if (key in inOrder) return tiles[inOrder[key]] ?? tile;
  const direction = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (!direction) return null;
  const from = tile.getBoundingClientRect();
  let [nearest, least] = [tile, Infinity];
  for (const other of tiles) {
    const { x, y } = other.getBoundingClientRect();
    const ahead = (y - from.y) * direction;
    const distance = ahead + Math.abs(x - from.x) * 2;
    if (ahead > from.height / 2 && distance < least) [nearest, least] = [other, distance];
  }
  return nearest;
}

document.addEventListener("keydown", (event) => {
  const next = event.target.matches(".map .tile") && !event.altKey && tileAfter(event.target, event.key);
  if (!next) return;
  event.preventDefault();
  next.focus();
});

document.addEventListener("submit", (event) => {
  const { confirm: question, busy } = event.target.dataset;
  if (isSubmitting || (question && !confirm(question))) {
    event.preventDefault(); // A second click must not save again.
  } else if (busy) {
    isSubmitting = true;
    say(busy);
  }
});

document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey) && target.matches("textarea")) target.form.requestSubmit();
});

addEventListener("pageshow", () => {
  isSubmitting = false;
  say("");
});
document.getElementById("problem")?.focus();
poll();
