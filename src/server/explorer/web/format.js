// Spells numbers, sizes and times.

export const number = (value) => Number(value).toLocaleString("en-US");
export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${Number(value) === 1 ? noun : plural}`;
export const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);
export const sumOf = (items, key) => Object.values(items).reduce((sum, item) => sum + Number(item[key]), 0);

export function time(ms) {
  const date = new Date(ms);
  return Number.isNaN(date.getTime()) ? `${ms} ms` : `${date.toISOString().replace("T", " ").slice(0, -5)} UTC`;
}

export function bytes(value) {
  const power = Math.min(5, Math.max(0, Math.floor(Math.log2(value) / 10)));
  const scaled = value / 1024 ** power;
  return `${Number(scaled.toFixed(scaled < 10 ? 1 : 0))} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** In the largest unit that is exact, or of which there are two. */
export function duration(ms) {
  const units = [["d", 86_400_000], ["h", 3_600_000], ["min", 60_000], ["s", 1000]];
  const [unit, size] = units.find(([, length]) => ms >= 2 * length || ms === length) ?? ["ms", 1];
  return `${number(Math.floor(Math.max(ms, 0) / size))} ${unit}`;
}

export const ago = (ms) => (ms < 2000 ? "just now" : `${duration(ms)} ago`);

/** Works on the text, since parsing it would round long numbers. */
export function indentedJson(text) {
  let depth = 0;
  const newLine = (change) => `\n${"  ".repeat((depth += change))}`;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],:]/g, (token) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    if (token === ",") return token + newLine(0);
    return token === ":" ? ": " : token;
  });
}
