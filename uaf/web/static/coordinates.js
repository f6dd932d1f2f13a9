// Coordinates as people type or paste them. They are rounded here, so the exact place never leaves the browser.

import { Failure } from "./api.js";
import { t } from "./words.js";

const LONGEST = 100;
const NUMBER = String.raw`(\d+(?:[.,]\d+)?)`;
const SIGNED = String.raw`(-?\d+(?:\.\d+)?)`;
const ANGLE = new RegExp(String.raw`^([NSEW]?) ?([+-]?)${NUMBER}(?: ?°)?(?:(?:(?<=°) ?| )${NUMBER}(?: ?')?(?:(?:(?<=') ?| )${NUMBER}(?: ?")?)?)? ?([NSEW]?)$`);
// The pin before the view's centre, in the addresses of Google's, OpenStreetMap's and Apple's maps.
const IN_LINKS = ["!3d#!4d#", "mlat=#&mlon=#", String.raw`(?:geo:|[?&](?:q|query|ll|coordinate)=)#,[ +]?#`, "@#,#", String.raw`map=\d+/#/#`];
const AXIS_NAME = /\b(LAT|LON|LNG|BREITE|LÄNGE)[A-Z]*\.?/g;

/** To a tenth of a degree, about 11 km. */
export const rounded = (degrees) => degrees.map((each) => Math.round(10 * each) / 10 + 0);

/** [latitude, longitude], or null if nothing was typed. Throws a Failure if there is not exactly one reading. */
export function readCoordinates(typed) {
  if (!typed.trim()) return null;
  const readings = /^\s*(https?:|geo:|www\.)/i.test(typed) ? inLink(typed) : inText(typed);
  if (readings.length !== 1) throw new Failure(readings.length ? "place.ambiguous" : "place.unreadable");
  const [latitude, longitude] = readings[0];
  if (Math.abs(latitude) > 90 || Math.abs(longitude) > 180) throw new Failure("place.outside");
  return rounded(readings[0]);
}

export function writeCoordinates([latitude, longitude]) {
  const [north, south, east, west] = t("place.compass");
  const angle = (degrees, plus, minus) => t("place.angle", { degrees: Math.abs(degrees), side: degrees < 0 ? minus : plus });
  return `${angle(latitude, north, south)}, ${angle(longitude, east, west)}`;
}

function inLink(link) {
  const text = link.replace(/%2C/gi, ",").replace(/%20/g, " ");
  const found = IN_LINKS.map((pattern) => text.match(pattern.replaceAll("#", SIGNED))).find(Boolean);
  return found ? [found.slice(1).map(Number)] : [];
}

/** A comma can be a decimal mark or a separator, so every way to cut the text in two is tried. */
function inText(typed) {
  const named = typed.toUpperCase();
  const isReversed = /^(LON|LNG|LÄNGE)/.test(named.match(AXIS_NAME)?.[0]);
  const text = plain(named.replace(AXIS_NAME, " "));
  if (/^[+-]?\d+,\d+$/.test(text)) return [text, text]; // two whole degrees, or half of a place
  const readings = new Map();
  for (const { index, 0: gap } of text.length < LONGEST ? text.matchAll(/ ?[,;/] ?| |(?<=[NSEW])|(?=[NSEW])/g) : []) {
    const pair = asPair(angleOf(text.slice(0, index).trim()), angleOf(text.slice(index + gap.length).trim()), isReversed);
    if (pair) readings.set(String(pair), pair);
  }
  return [...readings.values()];
}

/** One spelling of each mark. "O" is east in German, and west in French and Spanish. */
function plain(text) {
  const marks = [[/[−–]/g, "-"], [/[º˚]/g, "°"], [/[′’‘´]/g, "'"], [/[″”“]|''/g, '"'], [/^"(.*)"$/, "$1"], [/(?<![\d'] ?)"|[()[\]{}:=]/g, " "], [/\s+/g, " "]];
  const spelled = marks.reduce((each, [mark, usual]) => each.replace(mark, usual), text).trim();
  return spelled.replace(/[A-Z]/g, (letter) => "NSEW"[t("place.compass").indexOf(letter)] ?? letter);
}

function angleOf(text) {
  const [whole, before, sign, degrees, minutes, seconds, after] = text.match(ANGLE) ?? [];
  if (!whole || (before && after)) return null;
  const side = before || after;
  const parts = [degrees, minutes, seconds].filter(Boolean).map((part) => Number(part.replace(",", ".")));
  const isBroken = parts.slice(0, -1).some((part) => part % 1) || parts.slice(1).some((part) => part > 60);
  if (isBroken || (minutes && !side && !text.includes("°")) || (sign === "-" && /[NE]/.test(side))) return null;
  const size = parts.reduce((total, part, place) => total + part / 60 ** place, 0);
  return { side, degrees: sign === "-" || /[SW]/.test(side) ? -size : size };
}

function asPair(first, second, isReversed) {
  if (!first || !second) return null;
  const sides = first.side + second.side;
  if (sides && !/^([NS][EW]|[EW][NS])$/.test(sides)) return null;
  return (sides ? /^[EW]/.test(sides) : isReversed) ? [second.degrees, first.degrees] : [first.degrees, second.degrees];
}
