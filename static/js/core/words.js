/** Numbers and dates in words. */

export const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

export const percent = (share) => `${Math.round(share * 100)}%`;

export const moment = (text) => new Date(text).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const day = (text) => new Date(text).toLocaleDateString([], { dateStyle: "medium" });

export const fileSize = (bytes) =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

export const versionName = (number) => (number ? `version ${number}` : "no learning");
