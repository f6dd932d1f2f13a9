// The labels that one result uses. A model may have thousands, so each reply brings those that it names.

export class Labels extends Map {
  constructor(model, colours) {
    super();
    Object.assign(this, { model, colours });
  }

  /** Where a model has more labels than there are colours, they get them in the order that they come. */
  learn(labels) {
    for (const label of labels) {
      if (!this.has(label.place)) this.set(label.place, { ...label, colour: label.colour ?? this.colours[this.size % this.colours.length] });
    }
  }
}

/** Each label of `calls` with its count, its best confidence and its first and last time, the commonest first. */
export function tally(calls) {
  const kinds = new Map();
  for (const call of calls) {
    const kind = kinds.get(call[2]) ?? kinds.set(call[2], { label: call[2], count: 0, surest: call, first: call[0], last: 0 }).get(call[2]);
    kind.count++;
    kind.last = Math.max(kind.last, call[1]);
    if (call[3] > kind.surest[3]) kind.surest = call;
  }
  return [...kinds.values()].sort((one, other) => other.count - one.count || one.label - other.label);
}

/** The labels that have a sure call, the surest first: the record's `present`. */
export const present = (calls) => tally(calls.filter((call) => call[4])).sort((one, other) => other.surest[3] - one.surest[3]);
