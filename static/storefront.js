/**
 * Three elements for a shop's pages: <likewise-similar>, <likewise-photo-search> and <likewise-colour-search>. It is a
 * classic script with no imports, since other websites may load this one file alone. It uses nothing that Safari 16.0 lacks.
 */

(() => {
  const server = new URL("..", document.currentScript.src);
  const defaultKey = document.currentScript.dataset.key;
  const LONGEST_SIDE = 1024;
  const CLICKS = "likewise/clicks";
  const MOST_CLICKS = 30;
  const ASPECTS = ["colour", "pattern", "shape", "subject"];
  // A picker tells only of a change, so it starts on a colour that nobody means.
  const NO_COLOUR = "#7f8081";
  const STYLES = `
    :host { display: block; }
    :host([hidden]), [hidden] { display: none !important; }
    ul { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(var(--likewise-tile, 9rem), 45%), 1fr)); gap: 1rem; margin: 0; padding: 0; list-style: none; }
    a { position: relative; display: grid; gap: 0.25rem; color: inherit; text-decoration: none; overflow-wrap: anywhere; }
    img { width: 100%; aspect-ratio: 1; object-fit: contain; }
    svg { position: absolute; grid-area: 1 / 1 / 2 / 2; width: 100%; height: 100%; fill: none; stroke: #ffd21f; stroke-width: 2; filter: drop-shadow(0 0 1px #000); }
    rect { vector-effect: non-scaling-stroke; }
    button { min-height: 2.75rem; margin-bottom: 1rem; padding: 0 1rem; font: inherit; cursor: pointer; }
    [part="choices"], form { display: flex; flex-wrap: wrap; align-items: center; gap: 0.5rem; margin-bottom: 1rem; }
    [part="choices"]:empty { display: none; }
    [part="choices"] button { margin: 0; }
    [aria-pressed="true"] { box-shadow: inset 0 0 0 2px; text-decoration: underline; text-underline-offset: 0.25em; }
    label { display: flex; align-items: center; gap: 0.5rem; }
    input { box-sizing: border-box; height: 2.75rem; font: inherit; font-size: max(1em, 16px); } /* Phones zoom in on smaller text. */
    ::placeholder { color: inherit; opacity: 0.7; }
    ul:not(:empty) { margin-bottom: 1rem; }
    p:empty { display: none; }
  `;

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children.filter(Boolean));
    return made;
  }

  /** A sheet passes any content security policy, but Safari before 16.4 cannot make one. */
  function style(root) {
    if (!root.adoptedStyleSheets) return root.append(element("style", {}, STYLES));
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLES);
    root.adoptedStyleSheets = [sheet];
  }

  /** Gives what `action` returns, or nothing if it throws. */
  function attempt(action) {
    try {
      return action();
    } catch {
      return undefined;
    }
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
    if (reply.ok) return reply.status === 204 ? null : reply.json();
    const { detail, cause } = await reply.json().catch(() => ({ detail: `The server answered ${reply.status}.` }));
    throw Object.assign(new Error(detail), { status: reply.status, cause });
  }

  /** Storage may be forbidden, and a lost report must never break the shop. */
  async function quietly(action) {
    try {
      await action();
    } catch (error) {
      console.warn("likewise:", error.message);
    }
  }

  /** The tab's clicks, the latest first. */
  const clicks = () => JSON.parse(sessionStorage.getItem(CLICKS)) ?? [];

  const fieldOf = (hit, name) => String([hit.metadata[name] ?? hit[name] ?? []].flat()[0] ?? "");

  /** Fills `{name}` in the template with the hit's fields, or gives nothing if it lacks one. */
  function linkOf(template, hit) {
    let isWhole = true;
    const filled = template.replace(/\{([^}]+)\}/g, (whole, name) => {
      const value = fieldOf(hit, name);
      if (!value) isWhole = false;
      // An address from the feed is escaped already.
      return whole === template || name === "link" ? value : encodeURIComponent(value);
    });
    const url = filled && isWhole && attempt(() => new URL(filled, document.baseURI));
    return ["http:", "https:"].includes(url?.protocol) ? url.href : undefined;
  }

  /** Finds the longest start of the page's language that is a valid tag: themes write `en_US` and `de_DE.UTF-8`. */
  function localeOf(node) {
    const parts = (node.closest("[lang]") ?? document.documentElement).lang.match(/[a-z0-9]+/gi) ?? [];
    const tags = parts.map((_, left) => parts.slice(0, parts.length - left).join("-"));
    return tags.find((tag) => attempt(() => Intl.getCanonicalLocales(tag)));
  }

  function priceOf(hit, fallbackCurrency, locale) {
    const price = Number(fieldOf(hit, "price") || Number.NaN);
    if (!Number.isFinite(price)) return "";
    const currency = fieldOf(hit, "currency") || fallbackCurrency || "";
    if (/^[A-Z]{3}$/.test(currency)) return price.toLocaleString(locale, { style: "currency", currency });
    return `${price.toLocaleString(locale, { minimumFractionDigits: 2 })} ${currency}`.trim();
  }

  /** A camera's file is many times what a search needs. One that the browser cannot read goes as it is. */
  async function reduced(file) {
    try {
      const picture = await createImageBitmap(file);
      const scale = LONGEST_SIDE / Math.max(picture.width, picture.height);
      if (scale >= 1) return file;
      const canvas = element("canvas", { width: Math.ceil(picture.width * scale), height: Math.ceil(picture.height * scale) });
      const context = Object.assign(canvas.getContext("2d"), { fillStyle: "#fff", imageSmoothingQuality: "high" });
      context.fillRect(0, 0, canvas.width, canvas.height);
      context.drawImage(picture, 0, 0, canvas.width, canvas.height);
      return (await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.9))) ?? file;
    } catch {
      return file;
    }
  }

  /** Outlines a box on a picture that has loaded, however the shop's styles fit that into its tile. */
  function outline(picture, { left, top, right, bottom }) {
    const shape = (tag, attributes) => {
      const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
      for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
      return made;
    };
    const { naturalWidth: width, naturalHeight: height } = picture;
    const preserveAspectRatio = { cover: "xMidYMid slice", fill: "none" }[getComputedStyle(picture).objectFit] ?? "xMidYMid meet";
    const frame = shape("svg", { part: "outline", viewBox: `0 0 ${width} ${height}`, preserveAspectRatio, "aria-hidden": true });
    frame.append(shape("rect", { x: left * width, y: top * height, width: (right - left) * width, height: (bottom - top) * height }));
    picture.after(frame);
  }

  /** Reads `colour=2, shape`, or JSON, as weights by name. The server refuses those that make no sense. */
  function weightsOf(text) {
    if (text.trim().startsWith("{")) return JSON.parse(text);
    const parts = text.replace(/\s*=\s*/g, "=").split(/[\s,]+/).filter(Boolean);
    return Object.fromEntries(parts.map((part) => part.split("=")).map(([name, weight = 1]) => [name, Number(weight)]));
  }

  /** Gives `#aa3311` for 3 or 6 hex digits with or without their `#`, and nothing for any other text. */
  function colourOf(text) {
    const digits = text.trim().toLowerCase().match(/^#?([\da-f]{3}|[\da-f]{6})$/)?.[1];
    return digits && `#${digits.length === 3 ? digits.replace(/./g, "$&$&") : digits}`;
  }

  class Products extends HTMLElement {
    #latest;
    #due;
    #searchedWith;

    constructor() {
      super();
      this.list = element("ul", { part: "list" });
      this.status = element("p", { part: "status" });
      this.status.setAttribute("role", "status");
      style(this.attachShadow({ mode: "open" }));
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

    connectedCallback() {
      this.#schedule();
    }

    attributeChangedCallback() {
      this.#schedule();
    }

    /** Each search counts as a view. A microtask would run between the attributes that the parser sets. */
    #schedule() {
      clearTimeout(this.#due);
      this.#due = setTimeout(() => {
        if (document.prerendering) document.addEventListener("prerenderingchange", () => this.#schedule(), { once: true });
        else if (this.isConnected && this.#settings !== this.#searchedWith) this.refresh();
      });
    }

    get #settings() {
      return JSON.stringify(this.constructor.observedAttributes.map((name) => this.getAttribute(name)));
    }

    /** Goes back to how it was before any search, and gives up one that is under way. */
    clear() {
      this.#latest = this.#searchedWith = undefined;
      this.list.replaceChildren();
      this.removeAttribute("empty");
      this.say();
    }

    /** Shows the message of this name, in the shop's words if it has its own. No name clears it. */
    say(name, text) {
      this.status.textContent = name ? (this.getAttribute(`${name}-label`) ?? text) : "";
    }

    /** Like `show`, for a search that the shopper waits for, and so is told about. */
    async answer(search) {
      this.say("busy", "Searching\u2026");
      const found = await this.show(search);
      if (!found) return;
      // The same search may be asked for again.
      if (found.error) this.#searchedWith = undefined;
      if (!found.error) this.say(!found.items.length && "none", "Nothing like it was found.");
      else if (found.error.status === 413 || found.error.cause === "picture") this.say("unreadable", "This photo cannot be read. Try another.");
      else if (found.error.cause === "colour") this.say("invalid", found.error.message);
      else this.say("error", "The search is not available now. Try again in a moment.");
    }

    /** Shows what `search` finds, and resolves with that, or with nothing if a later search has begun. */
    async show(search) {
      this.#searchedWith = this.#settings;
      const request = (this.#latest = search());
      const found = await request.catch((error) => ({ error, items: [] }));
      if (request !== this.#latest) return undefined;
      this.list.replaceChildren(...found.items.map((hit) => this.#tile(hit, found.search_id)));
      this.toggleAttribute("empty", !found.items.length);
      if (found.error) console.warn("likewise:", found.error.message);
      if (this.list.querySelector("a:not([href])")) console.warn("likewise: A result has no address. Add `link` to --public-field, or set the attribute `link`.");
      this.dispatchEvent(new CustomEvent(found.error ? "likewise-error" : "likewise-results", { detail: found.error ?? found, bubbles: true }));
      return found;
    }

    #tile(hit, search_id) {
      const [href, title] = [linkOf(this.getAttribute("link") ?? "{link}", hit), fieldOf(hit, "title")];
      const price = priceOf(hit, this.getAttribute("currency"), localeOf(this));
      const report = () => {
        const click = { key: this.key, search_id, id: hit.id, names: [hit.group, hit.external_id, ...(hit.skus ?? [])].filter(Boolean) };
        quietly(() => post(this.key, "events", { search_id, clicked: [hit.id] }));
        quietly(() => sessionStorage.setItem(CLICKS, JSON.stringify([click, ...clicks()].slice(0, MOST_CLICKS))));
        this.dispatchEvent(new CustomEvent("likewise-click", { detail: hit, bubbles: true }));
      };
      const picture = element("img", { part: "picture", src: new URL(hit.thumbnail, server), alt: title ? "" : (hit.group ?? hit.external_id ?? "") });
      if (hit.box) picture.addEventListener("load", () => outline(picture, hit.box), { once: true });
      const onauxclick = (event) => event.button === 1 && report();
      const link = element("a", { part: "link", ...(href && { href }), onclick: report, onauxclick }, picture, title && element("span", { part: "title" }, title), price && element("span", { part: "price" }, price));
      return element("li", { part: "item" }, link);
    }
  }

  const SETTINGS = ["key", "lens", "k", "where", "min-price", "max-price"];

  /** Products like a picture, by the attribute `aspects`, or by those of the `choices` that the shopper has pressed. */
  class Alike extends Products {
    #choices = element("div", { part: "choices" });
    /** The shopper's weights. Until they press a button, the attribute's hold. */
    #chosen;

    constructor() {
      super();
      this.#choices.setAttribute("role", "group");
      this.status.before(this.#choices);
      // A hit has the aspects that the lens has.
      this.addEventListener("likewise-results", ({ target, detail }) => target === this && detail.items.length && this.#offer(detail.items[0].aspects));
    }

    attributeChangedCallback(name, before, now) {
      if (name === "aspects" && before !== now) this.#chosen = undefined;
      super.attributeChangedCallback();
    }

    get #weights() {
      return this.#chosen ?? weightsOf(this.getAttribute("aspects") ?? "");
    }

    get options() {
      return { ...super.options, ...(Object.keys(this.#weights).length && { aspects: this.#weights }) };
    }

    #offer(available) {
      const listed = this.getAttribute("choices");
      const names = (listed === null ? [] : (listed.match(/[a-z]+/g) ?? ASPECTS)).filter((name) => name in available);
      const button = (name) => element("button", { type: "button", name, onclick: () => this.#toggle(name) }, this.getAttribute(`${name}-label`) ?? `Same ${name}`);
      // New buttons would lose the focus.
      if (names.join() !== [...this.#choices.children].map(({ name }) => name).join()) this.#choices.replaceChildren(...names.map(button));
      this.#showPressed();
    }

    #showPressed() {
      for (const button of this.#choices.children) {
        const isPressed = this.#weights[button.name] > 0;
        button.setAttribute("aria-pressed", isPressed);
        button.part = isPressed ? "choice chosen" : "choice";
      }
    }

    /** An aspect that has no button would count unseen, so it is dropped. */
    #toggle(name) {
      const weights = { ...this.#weights, [name]: this.#weights[name] > 0 ? 0 : 1 };
      const pressed = [...this.#choices.children].filter((button) => weights[button.name] > 0);
      this.#chosen = Object.fromEntries(pressed.map((button) => [button.name, weights[button.name]]));
      this.#showPressed();
      this.refresh({ isAwaited: true });
    }
  }

  class Similar extends Alike {
    static observedAttributes = ["product", "aspects", "choices", ...SETTINGS];

    /** It fails in silence, unless the shopper has pressed a button and so waits for it. */
    refresh({ isAwaited = false } = {}) {
      const external_id = this.getAttribute("product");
      const search = async () => post(this.key, "search", { external_id, ...this.options, filter: { where: this.where } });
      this.say();
      if (external_id) isAwaited ? this.answer(search) : this.show(search);
    }
  }

  class PhotoSearch extends Alike {
    static observedAttributes = ["inside", "aspects", "choices", ...SETTINGS];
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

    /** With the attribute `inside`, it looks for the photo's subject within the products' pictures. That takes no aspects. */
    get options() {
      const { aspects, ...others } = super.options;
      return this.hasAttribute("inside") ? { ...others, inside: true } : super.options;
    }

    search(file) {
      this.#photo = reduced(file);
      return this.refresh();
    }

    async refresh() {
      if (!this.#photo) return;
      await this.answer(async () => {
        const form = new FormData();
        form.append("file", await this.#photo);
        for (const [name, value] of Object.entries({ ...this.options, where: this.where })) form.append(name, typeof value === "object" ? JSON.stringify(value) : value);
        return post(this.key, "search/upload", form);
      });
    }
  }

  class ColourSearch extends Products {
    static observedAttributes = ["colour", ...SETTINGS];
    #picker = element("input", { part: "picker", type: "color", value: NO_COLOUR, onchange: () => this.setAttribute("colour", this.#picker.value) });
    #hex = element("input", { part: "hex", size: 8, placeholder: "#rrggbb", autocomplete: "off", autocapitalize: "off", spellcheck: false, onchange: () => this.setAttribute("colour", this.#hex.value) });

    constructor() {
      super();
      const name = element("span", { id: "name" }, element("slot", {}, "Search by colour"));
      this.#hex.setAttribute("aria-labelledby", "name");
      const onsubmit = (event) => {
        event.preventDefault();
        this.setAttribute("colour", this.#hex.value);
      };
      this.shadowRoot.prepend(element("form", { onsubmit }, element("label", {}, name, this.#picker), this.#hex));
    }

    async refresh() {
      const text = this.getAttribute("colour") ?? "";
      if (!text.trim()) {
        [this.#picker.value, this.#hex.value] = [NO_COLOUR, ""];
        return this.clear();
      }
      await this.answer(async () => {
        const colour = colourOf(text);
        if (!colour) throw Object.assign(new Error("A colour is 3 or 6 hex digits, such as #aa3311."), { cause: "colour" });
        this.#picker.value = this.#hex.value = colour;
        return post(this.key, "search", { colour, ...this.options, filter: { where: this.where } });
      });
    }
  }

  if (customElements.get("likewise-similar")) return;
  customElements.define("likewise-similar", Similar);
  customElements.define("likewise-photo-search", PhotoSearch);
  customElements.define("likewise-colour-search", ColourSearch);

  /** `likewise.chosen(product)` reports a purchase by a product's id or any of its SKUs, if this tab clicked on it. */
  globalThis.likewise = {
    chosen: (product) =>
      quietly(() => {
        const click = clicks().find(({ names }) => names.includes(String(product)));
        return click && post(click.key, "events", { search_id: click.search_id, chosen: [click.id] });
      }),
  };
})();
