// Plotly traces for the sound, its calls and the weights. No mark is narrower than `least` seconds.

const TICKS_S = [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800];
const LOWEST_CALL = 0.08;

export function ticks([from, to], most) {
  const step = TICKS_S.find((each) => (to - from) / each <= most) ?? TICKS_S.at(-1);
  const first = Math.ceil(from / step - 1e-6);
  const times = Array.from({ length: Math.floor(to / step + 1e-6) - first + 1 }, (_, index) => (first + index) * step);
  return { times, digits: step < 0.1 ? 2 : step < 1 ? 1 : 0 };
}

/** Plotly leaves out a row that has no trace. */
export const emptyRow = (yaxis) => ({ type: "scatter", mode: "none", yaxis, x: [0], y: [0] });

export function envelope({ start, end, levels }, colour) {
  const times = levels.map((_, index) => start + ((index + 0.5) / levels.length) * (end - start));
  const y = [...levels, ...levels.map((level) => -level).reverse()];
  return { type: "scatter", mode: "none", fill: "toself", fillcolor: colour, yaxis: "y4", x: [...times, ...times.reverse()], y };
}

/** A trace for each label, paler where unsure. Rare labels come last, so that nothing covers them. */
export function callMarks(calls, labels, range, least) {
  const groups = new Map();
  for (const [start, end, label, confidence, sure] of calls) {
    const key = 2 * label + sure;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push([start, end, Math.max(confidence, LOWEST_CALL)]);
  }
  return [...groups].sort(([, one], [, other]) => other.length - one.length).map(([key, rows]) => ({
    ...bars(merged(rows, range, least), 2, "y2", labels[key >> 1].colour + (key % 2 ? "" : "80")),
    name: "calls",
  }));
}

/** A dot for each chunk's vote, once the view is close enough to tell them apart. */
export function voteMarks(votes, labels, [from, to], most) {
  const inView = votes.filter(([time]) => time >= from && time <= to);
  const rows = inView.length <= most ? inView : [];
  const marker = { size: 7, color: rows.map((row) => labels[row[1]].colour), line: { color: "#fff", width: 1.5 } };
  return { type: "scatter", mode: "markers", name: "votes", yaxis: "y2", cliponaxis: false, marker, x: rows.map((row) => row[0]), y: rows.map((row) => row[2]) };
}

/** The streams' weights, stacked, and a dotted line where they met in the `clean` chunks. */
export function weightMarks(chunks, clean, streams, range, least) {
  const stacked = (rows) => merged(rows.filter((row) => row.some((value, index) => index > 1 && value)), range, least).map(stack);
  const now = stacked(chunks);
  const marks = streams.map(({ colour, name }, index) => ({ ...bars(now, 2 + index, "y3", colour), name: name.text })).reverse();
  const before = clean ? stacked(clean) : [];
  const dotted = streams.slice(1).map((_, index) => ({
    type: "scatter",
    mode: "lines",
    line: { color: "#111", width: 2, dash: "dot", shape: "hv" },
    yaxis: "y3",
    ...outline(before, 2 + index, null),
  }));
  return [...marks, ...dotted];
}

function stack([start, end, ...weights]) {
  let total = 0;
  return [start, end, ...weights.map((weight) => (total += weight))];
}

/** The rows in view, widened. Rows that would then overlap become one, with the mean of their values. */
function merged(rows, [from, to], least) {
  const groups = [];
  for (const row of rows) {
    if (row[1] < from || row[0] > to) continue;
    const last = groups.at(-1);
    if (last && row[1] < last.start + 1.5 * least) {
      last.end = Math.max(last.end, row[1]);
      last.rows.push(row);
    } else {
      const start = Math.max(Math.min(row[0], to - least), last?.end ?? 0);
      groups.push({ start, end: Math.max(row[1], start + least), rows: [row] });
    }
  }
  const mean = (some, column) => some.reduce((total, row) => total + row[column], 0) / some.length;
  return groups.map((group) => [group.start, group.end, ...group.rows[0].slice(2).map((_, index) => mean(group.rows, 2 + index))]);
}

/** Bars as one filled path, which redraws many times faster than as many rectangles. */
function bars(rows, column, yaxis, fillcolor) {
  const line = { shape: "hv", width: 0, simplify: false };
  return { type: "scatter", mode: "lines", line, fill: "tozeroy", fillcolor, yaxis, ...outline(rows, column, 0) };
}

function outline(rows, column, gap) {
  const points = rows.flatMap((row, index) => {
    const [start, end, height] = [row[0], row[1], row[column]];
    if (rows[index + 1]?.[0] === end) return [[start, height]];
    return gap === null ? [[start, height], [end, height], [end, null]] : [[start, height], [end, gap]];
  });
  return { x: points.map(([x]) => x), y: points.map(([, y]) => y) };
}
