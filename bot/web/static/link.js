// The way to the dashboard's server, and from its answers into the page.
"use strict";
const [LOCKED, PATIENCE] = [401, 15000];

// The token leaves the address bar, so that no screenshot shows it. Only this address and port can read it back.
function takeToken() {
  if (!location.hash) return;
  localStorage.token = encodeURIComponent(location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
}

async function ask(path, query = {}, options = { signal: AbortSignal.timeout(PATIENCE) }) {
  const headers = { Authorization: `Bearer ${localStorage.token}` };
  const response = await fetch(`/api/${path}?${new URLSearchParams(query)}`, { headers, ...options });
  if (response.ok) return response.json();
  throw Object.assign(new Error(await response.text()), { status: response.status });
}

// Each element of the HTML takes the place of the one with its id.
function show(html) {
  const template = Object.assign(document.createElement("template"), { innerHTML: html });
  for (const panel of [...template.content.children]) morph(document.getElementById(panel.id), panel);
  markWideTables();
}

// Changes only what differs, so the focus, a scrolled list and a click that is under way all survive an update.
function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.data === fresh.data || (old.data = fresh.data));
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name) && name !== "tabindex") old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const olds = [...old.childNodes], news = [...fresh.childNodes];
  news.forEach((child, place) => olds[place] ? morph(olds[place], child) : old.append(child));
  for (const child of olds.slice(news.length)) child.remove();
}

takeToken();
addEventListener("hashchange", takeToken);
