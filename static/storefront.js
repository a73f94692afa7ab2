/**
 * Two elements for a shop's pages: <likewise-similar> and <likewise-photo-search>. It is a classic script with no
 * imports, since other websites may load this one file alone.
 */

(() => {
  const server = new URL("..", document.currentScript.src);
  const defaultKey = document.currentScript.dataset.key;
  const LONGEST_SIDE = 1024;
  const styles = new CSSStyleSheet();
  styles.replaceSync(`
    :host { display: block; }
    :host([hidden]), [hidden] { display: none !important; }
    ul { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(var(--likewise-tile, 9rem), 45%), 1fr)); gap: 1rem; margin: 0; padding: 0; list-style: none; }
    a { display: grid; gap: 0.25rem; color: inherit; text-decoration: none; overflow-wrap: anywhere; }
    img { width: 100%; aspect-ratio: 1; object-fit: contain; }
    button { min-height: 2.75rem; margin-bottom: 1rem; padding: 0 1rem; font: inherit; cursor: pointer; }
    p:empty { display: none; }
  `);

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children.filter(Boolean));
    return made;
  }

  async function post(key, path, body) {
    const isForm = body instanceof FormData;
    const reply = await fetch(new URL(`api/v1/${path}`, server), {
      method: "POST",
      headers: { Authorization: `Bearer ${key}`, ...(!isForm && { "Content-Type": "application/json" }) },
      body: isForm ? body : JSON.stringify(body),
      credentials: "omit",
      keepalive: path === "events", // A click leaves the page.
    });
    if (!reply.ok) throw Object.assign(new Error((await reply.json()).detail), { status: reply.status });
    return reply.status === 204 ? null : reply.json();
  }

  /** Storage may be forbidden, and a lost report must never break the shop. */
  async function quietly(action) {
    try {
      await action();
    } catch (error) {
      console.warn("likewise:", error.message);
    }
  }

  const valuesOf = (hit, name) => [hit[name] ?? hit.metadata[name] ?? []].flat();

  /** Fills `{name}` in the template with the hit's fields. A whole address from the feed is taken as it is. */
  function linkOf(template, hit) {
    const filled = template.replace(/\{([^}]+)\}/g, (whole, name) => (whole === template ? String : encodeURIComponent)(valuesOf(hit, name)[0] ?? ""));
    const url = filled && URL.canParse(filled, document.baseURI) && new URL(filled, document.baseURI);
    return ["http:", "https:"].includes(url?.protocol) ? url.href : null;
  }

  function priceOf(hit, fallbackCurrency, from) {
    const prices = valuesOf(hit, "price").map(Number).filter(Number.isFinite);
    if (!prices.length) return "";
    const currency = valuesOf(hit, "currency")[0] ?? fallbackCurrency ?? "";
    const isCode = /^[A-Z]{3}$/.test(currency);
    const amount = Math.min(...prices).toLocaleString(document.documentElement.lang || undefined, isCode ? { style: "currency", currency } : { minimumFractionDigits: 2 });
    return [new Set(prices).size > 1 && from, amount, !isCode && currency].filter(Boolean).join(" ");
  }

  /** A camera's file is many times what a search needs. One that the browser cannot read goes as it is. */
  async function reduced(file) {
    try {
      const picture = await createImageBitmap(file);
      const scale = LONGEST_SIDE / Math.max(picture.width, picture.height);
      if (scale >= 1) return file;
      const canvas = new OffscreenCanvas(Math.ceil(picture.width * scale), Math.ceil(picture.height * scale));
      const context = Object.assign(canvas.getContext("2d"), { fillStyle: "#fff", imageSmoothingQuality: "high" });
      context.fillRect(0, 0, canvas.width, canvas.height);
      context.drawImage(picture, 0, 0, canvas.width, canvas.height);
      return await canvas.convertToBlob({ type: "image/jpeg", quality: 0.9 });
    } catch {
      return file;
    }
  }

  class Products extends HTMLElement {
    #latest;
    #isDue = false;

    constructor() {
      super();
      this.list = element("ul", { part: "list" });
      this.status = element("p", { part: "status", role: "status" });
      this.attachShadow({ mode: "open" }).adoptedStyleSheets = [styles];
      this.shadowRoot.append(this.status, this.list);
    }

    get key() {
      return this.getAttribute("key") ?? defaultKey;
    }

    get options() {
      return { k: Number(this.getAttribute("k") ?? 8), lens: this.getAttribute("lens") ?? "default", one_per_group: true };
    }

    get where() {
      const bounds = Object.entries({ $gte: "min-price", $lte: "max-price" }).filter(([, name]) => this.getAttribute(name));
      const price = bounds.length && { "metadata.price": Object.fromEntries(bounds.map(([bound, name]) => [bound, Number(this.getAttribute(name))])) };
      const parts = [price, JSON.parse(this.getAttribute("where") || "null")].filter(Boolean);
      return parts.length ? { $and: parts } : {};
    }

    /** Attributes that are set together make one search. */
    attributeChangedCallback() {
      if (this.#isDue) return;
      this.#isDue = true;
      queueMicrotask(() => {
        this.#isDue = false;
        this.refresh();
      });
    }

    /** Shows what `search` finds, and resolves with that, or with nothing if a later search has begun. */
    async show(search) {
      const request = (this.#latest = search());
      const found = await request.catch((error) => ({ error, items: [] }));
      if (request !== this.#latest) return undefined;
      this.list.replaceChildren(...found.items.map((hit) => this.#tile(hit, found.search_id)));
      this.toggleAttribute("empty", !found.items.length);
      if (found.error) console.warn("likewise:", found.error.message);
      this.dispatchEvent(new CustomEvent(found.error ? "likewise-error" : "likewise-results", { detail: found.error ?? found, bubbles: true }));
      return found;
    }

    #tile(hit, search_id) {
      const [href, [title]] = [linkOf(this.getAttribute("link") ?? "{link}", hit), valuesOf(hit, "title")];
      const price = priceOf(hit, this.getAttribute("currency"), this.getAttribute("from-label") ?? "from");
      const report = () => {
        quietly(() => post(this.key, "events", { search_id, clicked: [hit.id] }));
        quietly(() => sessionStorage.setItem(`likewise/${hit.group ?? hit.external_id}`, JSON.stringify([this.key, search_id, hit.id])));
        this.dispatchEvent(new CustomEvent("likewise-click", { detail: hit, bubbles: true }));
      };
      const picture = element("img", { part: "picture", src: new URL(hit.thumbnail, server), alt: title ? "" : (hit.group ?? hit.external_id ?? "") });
      const onauxclick = (event) => event.button === 1 && report();
      const link = element("a", { part: "link", ...(href && { href }), onclick: report, onauxclick }, picture, title && element("span", { part: "title" }, title), price && element("span", { part: "price" }, price));
      return element("li", { part: "item" }, link);
    }
  }

  const SETTINGS = ["key", "lens", "k", "where", "min-price", "max-price"];

  class Similar extends Products {
    static observedAttributes = ["product", ...SETTINGS];

    refresh() {
      const external_id = this.getAttribute("product");
      if (external_id) this.show(async () => post(this.key, "search", { external_id, ...this.options, filter: { where: this.where } }));
    }
  }

  class PhotoSearch extends Products {
    static observedAttributes = SETTINGS;
    #photo;

    constructor() {
      super();
      const onchange = () => {
        if (input.files.length) this.search(input.files[0]);
        input.value = "";
      };
      const input = element("input", { type: "file", accept: "image/*", hidden: true, onchange });
      const button = element("button", { part: "button", type: "button", onclick: () => input.click() }, element("slot", {}, "Search by photo"));
      this.shadowRoot.prepend(button, input);
    }

    search(file) {
      this.#photo = reduced(file);
      return this.refresh();
    }

    async refresh() {
      if (!this.#photo) return;
      const say = (name, text) => (this.status.textContent = name ? (this.getAttribute(`${name}-label`) ?? text) : "");
      say("busy", "Searching…");
      const found = await this.show(async () => {
        const form = new FormData();
        for (const [name, value] of Object.entries({ file: await this.#photo, ...this.options, where: JSON.stringify(this.where) })) form.append(name, value);
        return post(this.key, "search/upload", form);
      });
      if (!found) return;
      if (!found.error) say(!found.items.length && "none", "Nothing like it was found.");
      else if ([413, 422].includes(found.error.status)) say("unreadable", "This photo cannot be read. Try another.");
      else say("error", "The search is not available now. Try again in a moment.");
    }
  }

  if (customElements.get("likewise-similar")) return;
  customElements.define("likewise-similar", Similar);
  customElements.define("likewise-photo-search", PhotoSearch);

  /** `likewise.chosen(product)` reports a purchase, if this tab reached the product through one of the elements. */
  globalThis.likewise = {
    chosen: (product) =>
      quietly(() => {
        const [key, search_id, id] = JSON.parse(sessionStorage.getItem(`likewise/${product}`)) ?? [];
        return key && post(key, "events", { search_id, chosen: [id] });
      }),
  };
})();
