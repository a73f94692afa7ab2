/** Plays a shot's video, or a Live Photo's clip, over the viewer's still. Nothing plays until the user asks. */

import { reported } from "../core/actions.js";
import { imageUrl } from "../core/api.js";
import { onChange } from "../core/changes.js";
import { h, icon, show } from "../core/dom.js";
import { keyHint } from "../core/keys.js";
import { clock, kindOf } from "./words.js";

// A shot's start is rounded, and a moment earlier the shot before it is on the screen.
const INTO_THE_SHOT = 0.01;

/** The `url` of what can be played of an image, and where to `start`. */
function clipOf(image) {
  if (!image || image.missing) return null;
  if (kindOf(image) === "video") return { url: imageUrl(image.source.id, "file"), start: image.source.start, name: image.name };
  return image.partner?.kind === "video" ? { url: imageUrl(image.partner.id, "file"), start: 0, name: image.partner.name, isLive: true } : null;
}

async function frameOf(video, name) {
  const canvas = h("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  const jpeg = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95));
  if (!jpeg) throw new Error("The browser does not give this frame.");
  return new File([jpeg], `${name} at ${clock(video.currentTime)}.jpg`, { type: jpeg.type });
}

/** Resolves once the frame at the video's time is there. */
function sought(video) {
  if (!video.seeking && video.readyState >= video.HAVE_CURRENT_DATA) return null;
  return new Promise((resolve) => ["seeked", "loadeddata", "error", "emptied"].map((type) => video.addEventListener(type, resolve, { once: true })));
}

/** A browser does not tell a format that it lacks from a file that does not come. */
async function isServed(url) {
  const reply = await fetch(url, { headers: { Range: "bytes=0-0" } }).catch(() => null);
  return Boolean(reply?.ok);
}

/** Gives the `parts` for the viewer's frame, and a `note` on why nothing can be played. `searchBy(file)` takes a paused frame. */
export function videoPlayer({ searchBy }, signal) {
  let clip;
  let video;
  const button = (content, key, action, attributes) => h("button", { "aria-keyshortcuts": key, onclick: reported(action), ...attributes }, content, key && keyHint(key));
  const words = h("span");
  const start = button([icon("play"), words], "P", play, { class: "play", hidden: true });
  const search = button([icon("search"), "Search by this frame"], "S", searchByFrame);
  const screen = h("div", { class: "screen", hidden: true }, h("div", { class: "player-bar" }, search, button("Still", null, showStill, { title: "Back to the still, to zoom or to find a thing" })));
  const note = h("p", { class: "quiet", role: "status", hidden: true });

  async function play() {
    if (!video) return;
    if (screen.hidden) {
      video.currentTime = clip.start + INTO_THE_SHOT;
      screen.hidden = false;
      start.hidden = true;
      video.focus();
    }
    // A failure is told by the element's own event.
    await video.play().catch(() => {});
  }

  /** The keys work only while the focus is in the viewer, and what has it may go. */
  function showStill() {
    const hadFocus = screen.contains(document.activeElement) || start === document.activeElement;
    video?.pause();
    screen.hidden = true;
    start.hidden = !video;
    if (hadFocus) (video ? start : screen.closest("dialog").querySelector(".stage")).focus();
  }

  /** Without its source, the element closes its connection and frees its decoder. */
  function release() {
    video?.removeAttribute("src");
    video?.load();
    const gone = video;
    video = null;
    showStill();
    gone?.remove();
    note.hidden = true;
  }

  async function giveUp({ target }) {
    if (target !== video) return;
    const failed = clip;
    release();
    const isUnplayable = await isServed(failed.url);
    if (failed.url !== clip?.url || video) return;
    const instead = failed.isLive ? "Download it to watch it." : "Its shots are shown as frames. Download it to watch it.";
    note.textContent = isUnplayable ? `This browser cannot play ${failed.isLive ? "the clip" : "this video"}. ${instead}` : "The video cannot be loaded.";
    note.hidden = false;
  }

  function load() {
    release();
    if (!clip) return;
    // A browser that knows only the sound's format plays that, and reports no error.
    const onloadedmetadata = (event) => event.target.videoWidth || giveUp(event);
    const onended = () => clip.isLive && showStill();
    const src = `${clip.url}#t=${clip.start + INTO_THE_SHOT}`;
    video = h("video", { src, controls: true, playsinline: true, preload: "metadata", "aria-label": clip.name, onerror: giveUp, onloadedmetadata, onended });
    screen.append(video);
    start.hidden = false;
  }

  async function searchByFrame() {
    const paused = video;
    if (search.ariaBusy) return;
    paused.pause();
    search.ariaBusy = true;
    try {
      await sought(paused);
      if (paused === video) await searchBy(await frameOf(paused, clip.name));
    } finally {
      search.ariaBusy = null;
    }
  }

  signal.addEventListener("abort", () => {
    clip = null;
    release();
  });
  onChange("reconnect", () => video || load(), signal);

  return {
    parts: [screen, start],
    note,
    play,
    playingAt: () => (screen.hidden ? null : video.currentTime),
    /** Takes the image in view, or nothing while there is none. Within one file, the video goes on from the new shot. */
    show(image) {
      const before = clip;
      clip = signal.aborted ? null : clipOf(image);
      if (clip) show(words, clip.isLive ? "Play the clip" : `Play from ${clock(clip.start)}`);
      if (clip?.url !== before?.url) load();
      else if (video) video.currentTime = clip.start + INTO_THE_SHOT;
    },
    /** Acts on a key, and tells whether it was one of the player's. */
    press(key) {
      if (key === "P" && video) video.paused ? play() : video.pause();
      else if (key === "S" && !screen.hidden) search.click();
      else return false;
      return true;
    },
  };
}
