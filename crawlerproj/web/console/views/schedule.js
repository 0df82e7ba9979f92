// A schedule as fields: how often, on which days, at what time and in which zone.

import { call } from "../api.js";
import { h, patch } from "../dom.js";
import { problemIn } from "./fields.js";

const DAYS = { mon: "Monday", tue: "Tuesday", wed: "Wednesday", thu: "Thursday", fri: "Friday", sat: "Saturday", sun: "Sunday" };
const CRON_DAYS = ["sun", ...Object.keys(DAYS)];
const UNITS = { m: "Minutes", h: "Hours", d: "Days" };
const NAMED = { hourly: "every 1h", daily: "every 1d", weekly: "every 7d" };
const MONTH_DAYS = { ...Object.fromEntries(Array.from({ length: 28 }, (_, n) => [n + 1, n + 1])), L: "The last day" };
const OFTEN = {
  "": "Only when I run it", day: "Every day", week: "Every week", month: "Every month",
  interval: "At a fixed interval", cron: "By a cron line (advanced)",
};
const BY_THE_CLOCK = ["day", "week", "month"];
const OWN_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** The days that a cron field such as "1,3" or "mon-fri" names, or null if it says more. */
function daysIn(text) {
  const days = text.split(",").map((part) => {
    const ends = part.split("-").map((day) => (/^[0-7]$/.test(day) ? Number(day) : CRON_DAYS.indexOf(day)));
    const [first, last = first] = ends;
    return ends.length > 2 || first < 0 || last < first ? null : CRON_DAYS.slice(first, last + 1);
  });
  return days.includes(null) ? null : Object.keys(DAYS).filter((day) => days.flat().includes(day));
}

/** The fields' values for a saved schedule. What they cannot express stays a cron line. */
export function fieldsOf(schedule) {
  if (!schedule) return { often: "" };
  const text = schedule.toLowerCase().trim().replace(/\s+/g, " ");
  const [, count, unit] = /^every (\d+) ?([smhd])[a-z]*$/.exec(NAMED[text] ?? text) ?? [];
  if (unit) return { often: "interval", count: Number(count), unit };
  const [, minute, hour, date, weekdays] = /^(\d\d?) (\d\d?) (\S+) \* (\S+)$/.exec(text) ?? [];
  const time = hour && `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`;
  if (date === "*" && weekdays === "*") return { often: "day", time };
  if (date === "*" && daysIn(weekdays)) return { often: "week", time, days: daysIn(weekdays) };
  if (weekdays === "*" && date.toUpperCase() in MONTH_DAYS) return { often: "month", time, date: date.toUpperCase() };
  return { often: "cron" };
}

export function scheduleOf({ often, time = "", days, date, count, unit, cron }) {
  if (!BY_THE_CLOCK.includes(often)) return { interval: `every ${count}${unit}`, cron }[often] ?? null;
  const [hour, minute] = time.split(":").map(Number);
  return `${minute} ${hour} ${often === "month" ? date : "*"} * ${often === "week" ? days.join(",") : "*"}`;
}

function options(saved) {
  const when = (...kinds) => ({ often }) => kinds.includes(often);
  const zones = [...new Set([saved.timezone, OWN_ZONE, "UTC", ...Intl.supportedValuesOf("timeZone")])].sort();
  return [
    { key: "often", label: "Schedule", kind: "select", choices: OFTEN },
    { key: "days", label: "On these days", kind: "checks", choices: DAYS, usual: ["mon"], required: true, when: when("week") },
    { key: "date", label: "Day of the month", kind: "select", choices: MONTH_DAYS, when: when("month") },
    { key: "time", label: "Time", kind: "time", usual: "06:00", required: true, when: when(...BY_THE_CLOCK) },
    { key: "count", label: "Every", kind: "number", usual: 1, min: 1, max: 999_999, step: 1, required: true,
      errorKey: "schedule", when: when("interval") },
    { key: "unit", label: "Unit", kind: "select", usual: "h", when: when("interval"),
      choices: saved.unit === "s" ? { s: "Seconds", ...UNITS } : UNITS },
    { key: "cron", label: "Cron line", kind: "text", required: true, placeholder: "e.g. 0 6,18 * * mon-fri",
      hint: "Minute, hour, day of the month, month, day of the week.", errorKey: "schedule", when: when("cron") },
    { key: "timezone", label: "Time zone", kind: "select", when: when(...BY_THE_CLOCK, "cron"),
      choices: Object.fromEntries(zones.map((zone) => [zone, zone.replaceAll("_", " ")])) },
  ];
}

function exactly(iso, timezone) {
  const written = (timeZone) => new Date(iso).toLocaleString([], { timeZone, timeZoneName: "short",
    weekday: "long", year: "numeric", month: "long", day: "numeric", hour: "numeric", minute: "2-digit" });
  const own = written(OWN_ZONE);
  const isKnown = Intl.supportedValuesOf("timeZone").includes(timezone) || timezone === "UTC";
  const theirs = isKnown ? written(timezone) : own;
  return h("time", { datetime: iso }, theirs === own ? own : `${theirs}, which for you is ${own}`);
}

/** `keysOf(values)` gives the crawler's `schedule` and `timezone`, which stay as saved unless edited. */
export function scheduleFields({ schedule = null, timezone = "UTC", next_run }) {
  const fields = fieldsOf(schedule);
  const hasZone = fields.often && fields.often !== "interval";
  const values = { ...fields, cron: hasZone ? schedule : undefined, timezone: hasZone || timezone !== "UTC" ? timezone : OWN_ZONE };
  const note = h("p.hint", { role: "status", id: "next-run" });
  let asked;

  function keysOf(now) {
    const text = scheduleOf(now);
    return {
      schedule: now.often === (fields.often || undefined) && text === scheduleOf(values) ? schedule : text,
      timezone: now.often && now.often !== "interval" ? now.timezone : timezone,
    };
  }

  async function nextRun(keys, { often }) {
    if (keys.schedule === schedule && keys.timezone === timezone && next_run) {
      return Date.parse(next_run) > Date.now()
        ? ["Next run: ", exactly(next_run, often !== "interval" && timezone)]
        : "The next run is due. It starts as soon as no other run is under way.";
    }
    const { next_run: first } = await call("POST", "/v1/schedule", keys);
    return often === "interval" ? ["Next run, if you save now: ", exactly(first)] : ["Next run: ", exactly(first, keys.timezone)];
  }

  async function update(now, isComplete) {
    const keys = keysOf(now);
    const question = JSON.stringify([keys, isComplete]);
    if (question === asked) return;
    asked = question;
    const said = keys.schedule && isComplete && await nextRun(keys, now).catch(problemIn);
    if (question === asked) patch(note, said);
  }

  return { options: options(values), values, note, keysOf, update };
}
