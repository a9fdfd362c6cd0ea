// Runs in each page before the page's own scripts. `visit.py` calls `probe` and `snapshot`.
(() => {
  // Chromium's flags leave these with no network. Without them, a page takes its fallback at once.
  const CONNECTIONS = ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"];
  const MAX_AWAITED_DELAY_MS = 3000;
  const MAX_AWAITED_REPEATS = 3; // a delay that is set more often belongs to a loop
  const WAITING = /^\W*((loading|please wait|one moment)\b.{0,30})?$/is;
  const NOT_TEXT = ["SCRIPT", "STYLE", "NOSCRIPT", "TEMPLATE"];
  // An API viewer's links look like routes, and lead to parts of the same page.
  const ROUTE_LINKS = 'a:is([href*="#/"], [href*="#!/"]):not(.swagger-ui a, .redoc-wrap a)';
  // A page may use these names for things of its own.
  const { HTMLSlotElement, Node, URL } = window;

  for (const name of CONNECTIONS) delete window[name];
  window.open = () => null;

  const timers = new Set();
  const timesSet = new Map();
  const { setTimeout: set, clearTimeout: clear } = window;
  window.setTimeout = (callback, delay = 0, ...rest) => {
    const id = set(callback, delay, ...rest);
    timesSet.set(delay, (timesSet.get(delay) ?? 0) + 1);
    if (delay <= MAX_AWAITED_DELAY_MS && timesSet.get(delay) <= MAX_AWAITED_REPEATS) {
      timers.add(id);
      set(() => timers.delete(id), delay);
    }
    return id;
  };
  window.clearTimeout = (id) => {
    timers.delete(id);
    clear(id);
  };

  // A node's children as they are shown, through shadow roots and slots.
  function shownChildren(node) {
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    return assigned.length ? assigned : (node.shadowRoot ?? node).childNodes;
  }

  function textOf(node) {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    if (NOT_TEXT.includes(node.nodeName)) return "";
    return [...shownChildren(node)].map(textOf).join("");
  }

  // Copies into a document with no window, where no script runs and nothing loads.
  function copyOf(node, inert) {
    // Swagger UI names each operation on a button, whose text the reader would drop.
    const isLabel = node.classList?.contains("opblock-summary-control");
    const copy = isLabel ? inert.createElement("div") : inert.importNode(node, false);
    // An empty script is still a sign, by which the reader knows a shell that was never filled.
    if (NOT_TEXT.includes(node.nodeName) && !node.type?.startsWith("math/")) return copy;
    for (const child of shownChildren(node)) copy.appendChild(copyOf(child, inert));
    return copy;
  }

  function routeOf(link) {
    const url = URL.parse(link.getAttribute("href"), document.baseURI)?.href ?? "";
    // docsify names a heading with `?id=`, and a folder's own page also as README.
    return window.$docsify ? url.replace(/(\/README)?(\.md)?(\?id=[^#]*)?$/, keepSlash) : url;
  }

  function keepSlash(_, readme) {
    return readme ? "/" : "";
  }

  // docsify has the site's name inside the main landmark of every page, and its cover page outside.
  function rearrangeDocsify(root) {
    root.querySelector(".sidebar .app-name")?.remove();
    const cover = root.querySelector(".cover.show");
    if (cover) root.querySelector(".markdown-section")?.prepend(cover);
  }

  let lastText = null;

  function probe() {
    const text = document.body ? textOf(document.body).trim() : "";
    const changed = text !== lastText;
    lastText = text;
    const busy = timers.size > 0 || document.readyState !== "complete";
    return { changed, busy, blank: WAITING.test(text) };
  }

  function snapshot() {
    const inert = document.implementation.createHTMLDocument();
    const root = copyOf(document.documentElement, inert);
    if (window.$docsify) rearrangeDocsify(root);
    // A router may have changed the address that links are relative to.
    const base = inert.createElement("base");
    base.setAttribute("href", document.baseURI.split("#")[0]);
    root.querySelector("head")?.prepend(base);
    return {
      html: `<!doctype html>${root.outerHTML}`.toWellFormed(),
      routes: [...document.querySelectorAll(ROUTE_LINKS)].map(routeOf),
    };
  }

  Object.defineProperty(window, "__deltasync", { value: Object.freeze({ probe, snapshot }) });
})();
