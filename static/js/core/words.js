/** Numbers and dates in words. */

export const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

export const inList = (words) => new Intl.ListFormat("en").format(words);

export const percent = (share) => `${Math.round(share * 100)}%`;

export const moment = (text) => new Date(text).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const day = (text) => new Date(text).toLocaleDateString([], { dateStyle: "medium" });

export const fileSize = (bytes) =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;

export function timeLeft(seconds) {
  if (seconds < 55) return `about ${counted(5 * Math.max(1, Math.round(seconds / 5)), "second")} left`;
  return `about ${seconds < 5400 ? counted(Math.round(seconds / 60), "minute") : counted(Math.round(seconds / 3600), "hour")} left`;
}

export const versionName = (number) => (number ? `version ${number}` : "no learning");
