// Numbers, sizes and times for people.

import { h } from "./dom.js";
import { readableUrl } from "./readable-url.js";

const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en");

export const number = (value) => (value ?? 0).toLocaleString("en");
export const counted = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);
export const bareUrl = (url) => shortened(readableUrl(url).replace(/^https?:\/\//, ""), 200);
export const pathOf = (url) => url.replace(/^\w+:\/\/[^/]*/, "");
export const readablePath = (url) => shortened(pathOf(readableUrl(`http://x${pathOf(url)}`)), 80);

export function bytes(size) {
  const step = Math.min(Math.floor(Math.log10(size || 1) / 3), 4);
  return `${(size / 1000 ** step).toFixed(step ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][step]}`;
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.max(Math.round(seconds), 1)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function took({ created_at, ended_at }) {
  return duration(((ended_at ? Date.parse(ended_at) : Date.now()) - Date.parse(created_at)) / 1000);
}

const exact = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export const moment = (iso) => h("time", { datetime: iso }, exact(iso));

/** Such as "Mon, Jan 4, 6:00 AM PST". */
export const appointment = (iso) => h("time", { datetime: iso, title: exact(iso) }, new Date(iso).toLocaleString([],
  { weekday: "short", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" }));

export function fromNow(iso) {
  const seconds = (Date.parse(iso) - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  const near = seconds > 1 ? "in under a minute" : "just now";
  const text = unit ? relative.format(Math.round(seconds / size), unit) : near;
  return h("time", { datetime: iso, title: exact(iso) }, text);
}
