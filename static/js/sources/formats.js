/** Tells by its name or type what a file on the user's device is. The server goes by the content. */

const VIDEO = /\.(3g2|3gp|asf|avi|flv|m2ts?|m4v|mkv|mov|mp4|mpe?g|mts|webm|wmv)$/i;

export function kindOfFile({ name, type }) {
  if (VIDEO.test(name) || type.startsWith("video/")) return "video";
  return /\.pdf$/i.test(name) || type === "application/pdf" ? "document" : "picture";
}
