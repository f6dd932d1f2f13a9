// Plotly traces for the sound, its calls and the weights. No mark is narrower than `least` seconds.

const TICKS_S = [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800];
const LOWEST_CALL = 0.08;
const LANE_SHARE = 0.5; // the rest of a lane holds its name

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

/** A trace for each colour, paler where unsure. Rare colours come last, so that nothing covers them. */
export function callMarks(calls, labels, lanes, range, least) {
  const byLabel = grouped(calls.filter((call) => call[1] >= range[0] && call[0] <= range[1]), (call) => 2 * call[2] + call[4]);
  const colourOf = (key) => labels.get(key >> 1).colour + (key % 2 ? "" : "80");
  const marksOf = (key) => {
    const [base, height] = lanes.count ? [1 - (lanes.of(key >> 1) + 1) / lanes.count, LANE_SHARE / lanes.count] : [0, 1];
    const rows = merged(byLabel.get(key), range, least, 3, 4);
    return outline(rows.map(([start, end, confidence]) => [start, end, base + height * Math.max(confidence, LOWEST_CALL)]), 2, base);
  };
  const keys = [...byLabel.keys()].sort((one, other) => byLabel.get(other).length - byLabel.get(one).length);
  return [...grouped(keys, colourOf)].map(([colour, some]) => ({ ...bars(some.map(marksOf), "y2", colour), name: "calls" }));
}

/** A dot for each chunk's vote, once the view is close enough to tell them apart. */
export function voteMarks(votes, labels, [from, to], most) {
  const inView = votes.filter(([time]) => time >= from && time <= to);
  const rows = inView.length <= most ? inView : [];
  const marker = { size: 7, color: rows.map((row) => labels.get(row[1]).colour), line: { color: "#fff", width: 1.5 } };
  return { type: "scatter", mode: "markers", name: "votes", yaxis: "y2", cliponaxis: false, marker, x: rows.map((row) => row[0]), y: rows.map((row) => row[2]) };
}

/** The streams' weights, stacked, and a dotted line where they met in the `clean` chunks. */
export function weightMarks(chunks, clean, streams, range, least) {
  const stacked = (rows) => merged(rows, range, least, 2, 2 + streams.length).map(stack);
  const now = stacked(chunks);
  const marks = streams.map(({ colour, name }, index) => ({ ...bars([outline(now, 2 + index, 0)], "y3", colour), name: name.text })).reverse();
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

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return groups;
}

/**
 * The rows in view, widened, with their columns from `first` up to `last`. Rows that would then overlap become one,
 * with the mean of their values. Rows of zeros are left out.
 */
function merged(rows, [from, to], least, first, last) {
  const groups = [];
  let group;
  for (const row of rows) {
    let total = 0;
    for (let column = first; column < last; column++) total += row[column];
    if (row[1] < from || row[0] > to || !total) continue;
    if (!group || row[1] >= group.start + 1.5 * least) {
      const start = Math.max(Math.min(row[0], to - least), group?.end ?? 0);
      groups.push((group = { start, end: start + least, count: 0, sums: Array(last - first).fill(0) }));
    }
    group.end = Math.max(group.end, row[1]);
    group.count++;
    for (let column = first; column < last; column++) group.sums[column - first] += row[column];
  }
  return groups.map(({ start, end, count, sums }) => [start, end, ...sums.map((sum) => sum / count)]);
}

/** Outlines as one filled path, which redraws many times faster than as many rectangles. */
function bars(outlines, yaxis, fillcolor) {
  const [x, y] = ["x", "y"].map((axis) => outlines.flatMap((each) => [...each[axis], null]));
  return { type: "scatter", mode: "lines", line: { shape: "hv", width: 0, simplify: false }, fill: "toself", fillcolor, yaxis, x, y };
}

/** The rows' tops, which come down to `base` between rows, or break off there if it is null. */
function outline(rows, column, base) {
  const points = rows.flatMap((row, index) => {
    const [start, end, height] = [row[0], row[1], row[column]];
    const rise = index || base === null ? [[start, height]] : [[start, base], [start, height]];
    if (rows[index + 1]?.[0] === end) return rise;
    return base === null ? [...rise, [end, height], [end, null]] : [...rise, [end, base]];
  });
  return { x: points.map(([x]) => x), y: points.map(([, y]) => y) };
}
